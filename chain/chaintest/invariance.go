package chaintest

import (
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck"
	"github.com/exactmc/exactmc/internal/samplercheck/continuous"
	"github.com/exactmc/exactmc/posterior"
)

// CheckInvariance tests that step leaves a target invariant. The step need not be reversible, and the target may have heavy
// tails, discrete coordinates and any scale.
//
// Each call of draw must return an independent exact draw of the target. The step may change its argument, and may reuse
// scratch space. getFeatures returns the numbers that are tested, such as the coordinates and the log density: always as
// many, and all finite. For a slice state, slices.Clone will do. The result of getFeatures is copied at once.
//
// The check compares features before and after 1 and 8 steps: their location, spread and tails, their dependence in pairs,
// their regression residuals and their radius. [Alpha] bounds its false-positive probability, and [Draws] its steps, which
// are 600,000 by default. A feature that becomes NaN or infinite is [ErrFault]. One that varies under the target but never
// moves is ErrUndecided, unless [PartialUpdate] is given. So is a check with too few moves for a verdict.
func CheckInvariance[S any](draw func(*rand.Rand) S, step func(S, *rand.Rand) S, getFeatures func(S) []float64, opts ...Option) error {
	return checkInvariance("feature %d", draw, step, getFeatures, opts)
}

func checkInvariance[S any](nameFormat string, draw func(*rand.Rand) S, step func(S, *rand.Rand) S, getFeatures func(S) []float64,
	opts []Option,
) error {
	config, err := configureCheck(step != nil, opts)
	if err != nil {
		return err
	}
	if draw == nil || getFeatures == nil {
		return errs.Invalid("CheckInvariance: draw and getFeatures must not be nil")
	}
	return continuous.CheckInvariance(config, continuous.Problem[S]{
		Draw:        draw,
		Step:        func(state S, r *rand.Rand) (S, error) { return step(state, r), nil },
		GetFeatures: getFeatures,
		Describe: func(_ S, featureCount int) (continuous.Layout, error) {
			return continuous.NewLayout(config, nameFormat, featureCount)
		},
	})
}

// CheckPosterior is [CheckInvariance] for a multivariate normal target, with the coordinates as features.
func CheckPosterior(target *posterior.Posterior, step func(x []float64, r *rand.Rand) []float64, opts ...Option) error {
	normal, err := target.Float64()
	if err != nil {
		return rejectArgument(err, opts)
	}
	return checkInvariance("x[%d]", normal.DrawSample, step, func(x []float64) []float64 { return x }, opts)
}

// CheckDistribution is [CheckInvariance] for a univariate target, such as a posterior.Gamma.
func CheckDistribution(target posterior.Continuous, step func(x float64, r *rand.Rand) float64, opts ...Option) error {
	if v := reflect.ValueOf(target); target == nil || v.IsZero() || reflect.Indirect(v).IsZero() {
		return rejectArgument(errs.Invalid("CheckDistribution: target is nil or a zero value; must come from a constructor"), opts)
	}
	features := make([]float64, 1)
	return CheckInvariance(target.DrawSample, step, func(x float64) []float64 {
		features[0] = x
		return features
	}, append([]Option{FeatureNames("x")}, opts...)...)
}

// rejectArgument returns err, after it has reset the summary as any other failed check does.
func rejectArgument(err error, opts []Option) error {
	if _, optionErr := applyOptions(opts); optionErr != nil {
		return optionErr
	}
	return err
}

// CheckJointDistribution is Geweke's test of a posterior sampler, which needs no known posterior. It draws parameters from the
// prior, simulates data from them, and tests that a step on the parameters leaves the joint distribution invariant.
//
// The features are the data, their mean and the parameters, which [FeatureNames] can name. The data must always have the same
// length. A small data set gives the most power. For data of another type, or to add the log likelihood as a feature, call
// [CheckInvariance] on a struct of parameters and data.
func CheckJointDistribution(
	drawPrior func(r *rand.Rand) (parameters []float64),
	simulate func(parameters []float64, r *rand.Rand) (data []float64),
	step func(parameters, data []float64, r *rand.Rand) []float64,
	opts ...Option,
) error {
	config, err := configureCheck(step != nil, opts)
	if err != nil {
		return err
	}
	if drawPrior == nil || simulate == nil {
		return errs.Invalid("CheckJointDistribution: drawPrior and simulate must not be nil")
	}
	var features []float64
	return continuous.CheckInvariance(config, continuous.Problem[jointState]{
		Draw: func(r *rand.Rand) jointState {
			parameters := slices.Clone(drawPrior(r))
			return jointState{parameters, slices.Clone(simulate(slices.Clone(parameters), r))}
		},
		Step: func(s jointState, r *rand.Rand) (jointState, error) {
			return jointState{step(s.parameters, slices.Clone(s.data), r), s.data}, nil
		},
		GetFeatures: func(s jointState) []float64 {
			mean := 0.0
			for _, y := range s.data {
				mean += y / float64(len(s.data))
			}
			features = append(append(append(features[:0], s.data...), mean), s.parameters...)
			return features
		},
		Describe: func(first jointState, _ int) (continuous.Layout, error) { return first.describe(config) },
	})
}

type jointState struct{ parameters, data []float64 }

func (s jointState) describe(config *samplercheck.Config) (continuous.Layout, error) {
	if len(s.parameters) == 0 {
		return continuous.Layout{}, errs.Invalid("drawPrior returned 0 parameters; must return at least 1")
	}
	layout, err := continuous.NewLayout(config, "parameters[%d]", len(s.parameters))
	fixedNames := append(continuous.FormatNames("data[%d]", len(s.data)), "the mean of the data")
	return continuous.Layout{Names: append(fixedNames, layout.Names...), FixedCount: len(fixedNames)}, err
}
