package chaintest

import (
	"io"
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck/continuous"
)

// WriteStartPoints writes rowCount exact draws of a target to w as CSV, for a sampler that Go cannot call. The header is
// x0,x1,... or the [FeatureNames], and each number has the digits that identify its float64. [Seed] selects the draws.
// Let the sampler advance each row independently, by a fixed number of steps, and pass the result to [CheckEndPoints].
func WriteStartPoints(w io.Writer, draw func(*rand.Rand) []float64, rowCount int, opts ...Option) error {
	config, err := applyOptions(opts)
	if err != nil {
		return err
	}
	if w == nil || draw == nil {
		return errs.Invalid("WriteStartPoints: w and draw must not be nil")
	}
	if rowCount < 1 {
		return errs.Invalid("WriteStartPoints: rowCount = %d; must be >= 1", rowCount)
	}
	return continuous.WriteStartPoints(config, w, draw, rowCount)
}

// CheckEndPoints is [CheckInvariance] on two CSV files: independent exact draws of the target, and the state that a sampler
// reached from each, in the same order. The columns are the features. [Alpha] holds if each row was advanced with fresh random
// numbers, and without information from other rows. So turn adaptation off, and make a whole ensemble of walkers one row.
//
// It reads the tables that pandas, NumPy, R, Stan and Excel write: with or without a header, a row index, quotes, comments and
// a byte order mark, and with commas, semicolons, tabs or spaces. Columns are matched by name where the end points have all the
// names of the start points, and otherwise by position. If the end points were rounded, it rounds the start points likewise.
// A missing value is [ErrFault]. The first eighth of the rows, up to 8,192, choose the test functions and are not tested.
func CheckEndPoints(startPath, endPath string, opts ...Option) error {
	config, err := applyOptions(opts)
	if err != nil {
		return err
	}
	return continuous.CheckEndPoints(config, startPath, endPath)
}
