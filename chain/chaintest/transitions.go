package chaintest

import (
	"math/rand/v2"

	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/samplercheck/continuous"
)

// CheckTransitions tests that step follows the kernel k, so that a sampler that is biased by design, such as unadjusted
// Langevin, can be tested too. The step may change its argument, and k need not have a stationary distribution.
//
// It starts single steps from overdispersed points x, and whitens the noise X' - A x - b. The tests of [CheckInvariance] then
// compare that noise with standard normal variables that are independent of x. Some replicates take a second step from the
// slice that the first returned. Where the noise covariance is singular, the noise must be 0 to within [Tolerance], relative
// to the magnitude of its terms. The default is 1e-6.
func CheckTransitions(k *gaussian.Kernel, step func(x []float64, r *rand.Rand) []float64, opts ...Option) error {
	config, err := configureCheck(step != nil, opts)
	if err != nil {
		return err
	}
	if k.Len() == 0 {
		return errs.Invalid("CheckTransitions: k is nil or a zero value; must come from a constructor")
	}
	parameters := continuous.Kernel{Transition: k.Transition(), Offset: k.Offset(), NoiseCov: k.NoiseCov()}
	return continuous.CheckTransitions(config, parameters, step)
}
