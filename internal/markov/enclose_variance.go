package markov

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/certified"
	"github.com/exactmc/exactmc/internal/task"
)

// A referenceSystem absorbs at the most probable state of the only closed class, and at every transient state.
// An improbable reference state would make the hitting times, and so the cancellation in a Poisson solution, far larger.
type referenceSystem struct {
	*certified.AbsorbingSystem
	isAbsorbing []bool
	meanTimes   *certified.Solution
}

func (c *Chain) buildReferenceSystem(s *Structure) (*referenceSystem, error) {
	return c.cache.reference.Get(c.Ctx, func() (*referenceSystem, error) {
		pi, err := c.CertifyClass(s, 0).Refine(c.Ctx, initialBits)
		if err != nil {
			return nil, err
		}
		members, mode, maxProbability := s.Members(s.Closed[0]), 0, 0.0
		r := &referenceSystem{isAbsorbing: slices.Repeat([]bool{true}, c.Kernel.Len())}
		for index, i := range members {
			r.isAbsorbing[i] = false
			if p := pi.At(index).Approx(); p > maxProbability {
				mode, maxProbability = index, p
			}
		}
		r.isAbsorbing[members[mode]] = true
		r.AbsorbingSystem = certified.NewAbsorbingSystem(c.Kernel, r.isAbsorbing)
		r.meanTimes = r.Solve(clearMarked(rational.Constant(c.Kernel.Len(), big.NewRat(1, 1)), r.isAbsorbing))
		return r, nil
	})
}

// clearMarked returns a copy of v with 0 at the marked indices.
func clearMarked(v rational.Vector, isMarked []bool) rational.Vector {
	v.Num = slices.Clone(v.Num)
	for i := range v.Num {
		if isMarked[i] {
			v.Num[i] = big.Int{}
		}
	}
	return v
}

// An enclosedFunctional is a nonconstant f on the only closed class, shifted to have the minimum 0 there.
type enclosedFunctional struct {
	chain     *Chain
	structure *Structure
	members   []int32
	f         rational.Vector
	system    *referenceSystem
	totals    *certified.Solution // the expected sum of f before the reference state is hit
}

// newEnclosedFunctional returns ErrConstantFunctional if f is constant on the only closed class.
func (c *Chain) newEnclosedFunctional(f rational.Vector) (*enclosedFunctional, error) {
	s, err := c.RequireUnichain()
	if err != nil {
		return nil, err
	}
	u := &enclosedFunctional{chain: c, structure: s, members: s.Members(s.Closed[0]), f: rational.Zeros(f.Len())}
	minimum := slices.MinFunc(u.members, func(i, j int32) int { return f.Num[i].Cmp(&f.Num[j]) })
	u.f.Den = f.Den
	for _, i := range u.members {
		u.f.Num[i].Sub(&f.Num[i], &f.Num[minimum])
	}
	if u.f.IsZero() {
		return nil, ErrConstantFunctional
	}
	if u.system, err = c.buildReferenceSystem(s); err != nil {
		return nil, err
	}
	u.totals = u.system.Solve(clearMarked(u.f, u.system.isAbsorbing))
	return u, nil
}

// encloseVariances encloses the stationary variance of f and its asymptotic variance, both times f.Den^2.
//
// With h = f - pi(f), the vector g = totals - pi(f) meanTimes solves the Poisson equation g - K g = h,
// and the asymptotic variance is 2 pi(h g) - pi(h^2). The subtraction in g cancels about the bit length of the mean times.
func (u *enclosedFunctional) encloseVariances(ctx context.Context, bits uint) (stationary, asymptotic ball.Ball, err error) {
	times, err := u.system.meanTimes.Refine(ctx, 1)
	if err != nil {
		return stationary, asymptotic, err
	}
	var cancellationBits int64
	for _, i := range u.members {
		cancellationBits = max(cancellationBits, times.At(int(i)).Magnitude())
	}
	bits += uint(cancellationBits) + 8
	pi, piErr := u.chain.CertifyClass(u.structure, 0).Refine(ctx, bits)
	times, timesErr := u.system.meanTimes.Refine(ctx, bits)
	totals, totalsErr := u.totals.Refine(ctx, bits)
	if err := cmp.Or(piErr, timesErr, totalsErr); err != nil {
		return stationary, asymptotic, err
	}
	prec, den := bits+sumGuardBits, ball.FromInt(u.f.Den)
	mean, err := sumBalls(ctx, len(u.members), prec, func(index int) ball.Ball {
		return pi.At(index).Mul(ball.FromInt(&u.f.Num[u.members[index]]), prec)
	})
	weighCentered := func(weight func(i int, h ball.Ball) ball.Ball) (ball.Ball, error) {
		return sumBalls(ctx, len(u.members), prec, func(index int) ball.Ball {
			i := int(u.members[index])
			h := ball.FromInt(&u.f.Num[i]).Sub(mean, prec)
			return pi.At(index).Mul(h, prec).Mul(weight(i, h), prec)
		})
	}
	stationary, stationaryErr := weighCentered(func(_ int, h ball.Ball) ball.Ball { return h })
	forward, forwardErr := weighCentered(func(i int, _ ball.Ball) ball.Ball {
		return totals.At(i).Mul(den, prec).Sub(mean.Mul(times.At(i), prec), prec)
	})
	return stationary, forward.Scale(1).Sub(stationary, prec), cmp.Or(err, stationaryErr, forwardErr)
}

// sumBalls returns the sum of term(i) over 0 <= i < count. Its chunks are fixed, so the result is the same on any number of cores.
func sumBalls(ctx context.Context, count int, prec uint, term func(i int) ball.Ball) (sum ball.Ball, err error) {
	const chunkSize = 512
	partialSums := make([]ball.Ball, (count+chunkSize-1)/chunkSize)
	err = task.ParallelFor(ctx, count, chunkSize, func(lo, hi int) {
		for i := lo; i < hi; i++ {
			partialSums[lo/chunkSize] = partialSums[lo/chunkSize].Add(term(i), prec)
		}
	})
	for _, partial := range partialSums {
		sum = sum.Add(partial, prec)
	}
	return sum, err
}

// newDeferred returns the Value with the given enclosure and exact fallback, or the error of its first enclosure.
func (c *Chain) newDeferred(text string, enclose symbolic.EncloseFunc, solve func(*Chain) (*big.Rat, error)) (symbolic.Value, error) {
	return newDeferred(c.Ctx, text, enclose, func(ctx context.Context) (*big.Rat, error) { return solve(c.withContext(ctx)) })
}

// EncloseAsymptoticVariance is the asymptotic variance of f as a refinable enclosure.
func (c *Chain) EncloseAsymptoticVariance(f rational.Vector) (symbolic.Value, error) {
	u, err := c.newEnclosedFunctional(f)
	if errors.Is(err, ErrConstantFunctional) {
		return symbolic.Value{}, nil
	}
	if err != nil {
		return symbolic.Value{}, err
	}
	enclose := func(ctx context.Context, bits uint) (ball.Ball, error) {
		_, asymptotic, err := u.encloseVariances(ctx, bits)
		den := ball.FromInt(f.Den)
		return asymptotic.Quo(den.Mul(den, bits+sumGuardBits), bits+sumGuardBits), err
	}
	return c.newDeferred("asymptotic_variance(f)", enclose, func(c *Chain) (*big.Rat, error) {
		matrix, err := c.AsymptoticCovariance(f)
		if err != nil {
			return nil, err
		}
		return matrix[0][0], nil
	})
}

// EncloseTau is Tau as a refinable enclosure.
func (c *Chain) EncloseTau(f rational.Vector) (symbolic.Value, error) {
	u, err := c.newEnclosedFunctional(f)
	if err == nil {
		err = u.checkSummable()
	}
	if err != nil {
		return symbolic.Value{}, err
	}
	enclose := func(ctx context.Context, bits uint) (ball.Ball, error) {
		stationary, asymptotic, err := u.encloseVariances(ctx, bits)
		return asymptotic.Quo(stationary, bits+sumGuardBits), err
	}
	return c.newDeferred("tau(f)", enclose, func(c *Chain) (*big.Rat, error) { return c.Tau(f) })
}

// EncloseEffectiveSampleSize is EffectiveSampleSize as a refinable enclosure.
func (c *Chain) EncloseEffectiveSampleSize(f rational.Vector, stepCount int64) (symbolic.Value, error) {
	tau, err := c.EncloseTau(f)
	if err != nil {
		return tau, err
	}
	sign, err := tau.WithContext(c.Ctx).Sign()
	if err == nil && sign == 0 {
		err = errZeroTau
	}
	if err != nil {
		return symbolic.Value{}, err
	}
	return symbolic.FromRat(big.NewRat(stepCount, 1)).Quo(tau)
}

// checkSummable returns ErrUndefined if the mean of f differs between cyclic classes. Enclosures can prove that they differ.
// That they are equal takes the exact stationary distribution.
func (u *enclosedFunctional) checkSummable() error {
	c := u.chain
	period, phases := u.structure.Period(c.Kernel.Graph(), u.structure.Closed[0])
	if period == 1 {
		return nil
	}
	pi, err := c.CertifyClass(u.structure, 0).Refine(c.Ctx, initialBits)
	if err != nil {
		return err
	}
	const prec = initialBits + sumGuardBits
	sums := make([]ball.Ball, period)
	for index, phase := range phases {
		sums[phase] = sums[phase].Add(pi.At(index).Mul(ball.FromInt(&u.f.Num[u.members[index]]), prec), prec)
	}
	if slices.ContainsFunc(sums[1:], func(sum ball.Ball) bool { return sum.Sub(sums[0], prec).Accuracy() > 0 }) {
		return newNotSummableError(period)
	}
	exact, err := c.NewFunctional(u.f)
	if errors.Is(err, errs.ErrTooLarge) {
		return errs.Undecided("the chain has period %d, and tau exists only if the means of f on its cyclic classes are equal; they agree "+
			"to about %d bits, and the chain is too large to solve exactly; EncloseAsymptoticVariance always exists", period, initialBits)
	}
	if err != nil {
		return err
	}
	if _, areEqual := exact.CompareCyclicMeans(); !areEqual {
		return newNotSummableError(period)
	}
	return nil
}
