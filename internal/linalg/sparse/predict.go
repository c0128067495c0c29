package sparse

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/limit"
)

// The size of a row in lowest terms is known only once it is computed, so Build extrapolates from a sample of rows.
const (
	maxSampleSize   = 32
	minSampleSize   = 4
	rowsPerSample   = 16 // bounds the extra work to about a sixteenth
	subsampleMargin = 2  // the factor by which minSampleSize rows must predict a limit to be exceeded
	standardErrors  = 4  // subtracted from the estimate, so that a few outliers do not reject a kernel within the limits
)

// MinPredictedStates is the dimension from which a multi-step construction first runs on a sample of rows.
const MinPredictedStates = 1 << 8

// EntryBits is the charge against limit.ResultBits for a numerator of the given bit length. An int64 has no overhead.
func EntryBits(bits float64) float64 {
	if bits < 64 {
		return bits
	}
	return bits + limit.IntOverheadBits
}

// checkRunningBits checks the size of the rows built so far. The error omits that size, which depends on scheduling.
func checkRunningBits(bits int64) error {
	if bits > limit.ResultBits {
		return errs.TooLarge("the kernel needs more than %d bits of memory, the limit ResultBits", limit.ResultBits)
	}
	return nil
}

// sampleRows returns one index from each of equal strata of 0..n-1, or none for a small n. The seed is fixed.
func sampleRows(n int) []int {
	count := min(n/rowsPerSample, maxSampleSize)
	if count < minSampleSize {
		return nil
	}
	source, indices := rand.NewPCG(1, 2), make([]int, count)
	for k := range indices {
		lo, hi := k*n/count, (k+1)*n/count
		indices[k] = lo + int(source.Uint64()%uint64(hi-lo))
	}
	return indices
}

// SampleOnly returns r with the identity in every row outside the sample. Its Build predicts the same size as r's at a small part
// of the cost, so a sequence of constructions can be checked before any intermediate kernel is built completely.
func (r Rows) SampleOnly() Rows {
	indices, fill := sampleRows(r.Len), r.Fill
	r.Stage, r.Cost = "predicting the size", 100+r.Cost/max(r.Len/maxSampleSize, 1)
	r.Fill = func(i int, row *Row) error {
		if _, sampled := slices.BinarySearch(indices, i); sampled {
			return fill(i, row)
		}
		return fillIdentityRow(i, row)
	}
	return r
}

func fillIdentityRow(i int, row *Row) error {
	row.Weight(i).SetInt64(1)
	return nil
}

// predictSize returns ErrTooLarge if the sampled rows show that the matrix exceeds a limit.
func (r Rows) predictSize(ctx context.Context) error {
	indices := sampleRows(r.Len)
	if len(indices) == maxSampleSize {
		// Rows far past the limit are slow to compute, and every eighth of them is enough to reject them.
		var subsample []int
		for chunk := range slices.Chunk(indices, maxSampleSize/minSampleSize) {
			subsample = append(subsample, chunk[len(chunk)/2])
		}
		if err := r.extrapolateSize(ctx, subsample, subsampleMargin); err != nil {
			return err
		}
	}
	return r.extrapolateSize(ctx, indices, 1)
}

// extrapolateSize computes the given rows, and returns ErrTooLarge if the size that they predict exceeds margin times a limit.
func (r Rows) extrapolateSize(ctx context.Context, indices []int, margin float64) error {
	if indices == nil {
		return nil
	}
	row := r.newRow(ctx)
	var bits, edges []float64
	for _, i := range indices {
		var b rowWriter
		err := r.fillBlock(&b, row, i, i+1)
		if errors.Is(err, errs.ErrInvalid) {
			return nil // Build reports the first invalid row
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		bits, edges = append(bits, float64(b.bits)), append(edges, float64(len(b.to)))
	}
	n := float64(r.Len)
	edgeCount, totalBits := n*underestimateMean(edges), n*underestimateMean(bits)
	if edgeCount <= margin*limit.Transitions && totalBits <= margin*float64(limit.ResultBits) {
		return nil
	}
	return cmp.Or(CheckSize(n, edgeCount), limit.CheckTotal("the kernel", totalBits))
}

// underestimateMean returns the sample mean less standardErrors standard errors.
func underestimateMean(sample []float64) float64 {
	var sum, squares float64
	for _, x := range sample {
		sum += x
	}
	count := float64(len(sample))
	for _, x := range sample {
		deviation := x - sum/count
		squares += float64(deviation * deviation) // the conversion prevents a fused multiply-add, which only some processors have
	}
	return sum/count - float64(standardErrors*math.Sqrt(squares/(count-1)/count))
}
