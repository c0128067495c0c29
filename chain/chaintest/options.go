package chaintest

import (
	"context"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck"
)

// An Option configures a check. A check ignores the options that do not apply to it. A value out of range is ErrInvalid.
type Option func(*samplercheck.Config) error

func applyOptions(opts []Option) (*samplercheck.Config, error) {
	config := samplercheck.NewConfig()
	for i, apply := range opts {
		if apply == nil {
			return nil, errs.Invalid("opts[%d] is nil", i)
		}
		if err := apply(config); err != nil {
			return nil, err
		}
	}
	*config.Summary = samplercheck.Summary{}
	return config, config.Context.Err()
}

// Alpha is the significance level: it bounds the false-positive probability of a check from draws. The default is 1e-9.
func Alpha(a float64) Option {
	return func(config *samplercheck.Config) error {
		config.Alpha = a
		return checkOpenInterval("Alpha", a, 0, 1)
	}
}

// Draws limits the steps of the sampler that a check takes, over all of its runs. A check from draws takes a million by
// default (600,000 for [CheckInvariance] and its relatives), or more where a verdict needs more.
// If it reaches the limit with no fault, it passes, unless the steps were too
// few to find one: that is ErrUndecided. An enumeration takes up to 200 million by default, and is an error if it needs
// more. Unless Draws is set, it is rejected early if its estimated steps exceed 2^26.
func Draws(n int64) Option {
	return func(config *samplercheck.Config) error {
		config.Draws = n
		if n < 1 {
			return errs.Invalid("Draws: n = %d; must be >= 1", n)
		}
		return nil
	}
}

// Seed seeds the random number generator of a check. The default is 1.
func Seed(s uint64) Option {
	return func(config *samplercheck.Config) error {
		config.Seed = s
		return nil
	}
}

// Resolution makes an enumeration probe each Float64 at points that are at most width apart. The default is 1/64, and a
// small sampler is probed more finely than requested. The running time grows as 1/width.
func Resolution(width float64) Option {
	return func(config *samplercheck.Config) error {
		config.Resolution = width
		return checkOpenInterval("Resolution", width, 1e-12, 1)
	}
}

// Tolerance is the error that [Preserves] allows in the probability of a state after a step, relative to the probability of
// its predecessors. The default is for float64: 1e-9, rising to 1e-6 for weights with as many bits as the likelihood of a
// large data set. Float32 code needs about 1e-5. It is also the probability, from one state, that an enumeration may leave
// unexplored in a retry loop. By default that is 1e-12, and 4e-15 for [Extract]. [Averages], [CheckTransitions] and
// [Estimates] document their own use of it.
func Tolerance(t float64) Option {
	return func(config *samplercheck.Config) error {
		config.Tolerance = t
		return checkOpenInterval("Tolerance", t, 0, 1)
	}
}

// WithContext cancels a check when ctx ends, and reports its progress there. It cannot interrupt a call of the code under
// test.
func WithContext(ctx context.Context) Option {
	return func(config *samplercheck.Config) error {
		config.Context = ctx
		if ctx == nil {
			return errs.Invalid("WithContext: ctx is nil")
		}
		return nil
	}
}

// Summarize makes a check that passes write its [Summary] to *into. Any other check writes the zero Summary.
func Summarize(into *Summary) Option {
	return func(config *samplercheck.Config) error {
		config.Summary = (*samplercheck.Summary)(into)
		if into == nil {
			return errs.Invalid("Summarize: into is nil")
		}
		return nil
	}
}

// PartialUpdate says that the step updates only part of the state, as one block of a Gibbs sampler does. [CheckInvariance] and
// its relatives then allow features that never move, provided that some feature does.
func PartialUpdate() Option {
	return func(config *samplercheck.Config) error {
		config.IsPartialUpdate = true
		return nil
	}
}

// FeatureNames names the features or coordinates in the messages of [CheckInvariance] and its relatives, and the columns that
// [WriteStartPoints] writes. There must be one name for each.
func FeatureNames(names ...string) Option {
	names = append([]string{}, names...)
	return func(config *samplercheck.Config) error {
		config.FeatureNames = names
		return nil
	}
}

func checkOpenInterval(name string, x, lo, hi float64) error {
	if x > lo && x < hi {
		return nil
	}
	return errs.Invalid("%s = %v; must be > %v and < %v", name, x, lo, hi)
}
