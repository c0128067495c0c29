package spectral

// Mixed-precision iterative refinement of the gap's eigenspace, and its residual bound. The residuals are exact, and the
// corrections come from the float64 factorization of the cluster.

import (
	"context"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/bigint"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/cost"
	"github.com/exactmc/exactmc/internal/linalg/approx"
	"github.com/exactmc/exactmc/internal/task"
)

// An eigenspace approximates the gap and its eigenvectors, one for each nonzero eigenvalue of the cluster, in units of 2^-scale.
// It is immutable once refine has returned it.
type eigenspace struct {
	*cluster
	scale   int
	value   *big.Int
	vectors [][]big.Int // nearly orthonormal
}

func (c *cluster) newEigenspace(estimate float64) *eigenspace {
	e := &eigenspace{cluster: c, scale: floatScale, value: toFixed(estimate, floatScale)}
	for _, unit := range c.basis[1:] {
		x := make([]big.Int, len(unit))
		for i := range x {
			x[i].Set(toFixed(unit[i], floatScale))
		}
		e.vectors = append(e.vectors, x)
	}
	return e
}

// shouldUseRefinement compares the time of iterative refinement, which is quadratic in precision, with that of a multiprecision
// factorization. On the small dense and grid chains of BenchmarkSpectralGap they are equal at tens of thousands of bits.
func (s *search) shouldUseRefinement(precision int) bool {
	const bitsPerIteration, productsPerState, factorizationCount = 25, 10, 2
	if s.eigenspace == nil {
		return false
	}
	productsPerIteration := float64(len(s.eigenspace.vectors)) * (float64(s.m.EdgeCount()) + productsPerState*float64(s.m.Len()))
	refinementNanos := float64(precision) / bitsPerIteration * productsPerIteration * cost.MulAddNanos(precision, floatScale)
	return refinementNanos < factorizationCount*s.productCount*cost.MulAddNanos(precision, precision)
}

// narrowByRefinement returns a search whose bracket has the given relative precision, without a multiprecision factorization.
// It returns nil if the eigenvalues of the cluster differ at that precision, or if the next one is too close to them.
// It does not modify s.
func (s *search) narrowByRefinement(ctx context.Context, e *eigenspace, precision int) (*search, error) {
	if e == nil {
		return nil, nil
	}
	result := &search{problem: s.problem, bracket: s.bracket, factors: s.factors, shiftOffset: s.shiftOffset}
	for target := precision; result.eigenspace == nil || !result.hasPrecision(precision); {
		err := result.rescale(ctx, target)
		if err != nil {
			return nil, err
		}
		if e, err = e.refine(ctx, result.factors); e == nil || err != nil {
			return nil, err
		}
		b, ok, err := e.boundEigenvalues(ctx, result.factors)
		switch {
		case !ok || err != nil:
			return nil, err
		case b.lo.Sign() <= 0:
			target = 2 * result.scale // the gap may be arbitrarily smaller
		default:
			result.bracket, result.eigenspace, result.x, target = b, e, e.vectors[0], precision
		}
	}
	return result, nil
}

// boundEigenvalues returns an interval below separator that contains k = len(vectors) eigenvalues of S, or false. If its lower
// endpoint is positive, they are all the nonzero eigenvalues of the cluster, so the gap is one of them.
//
// Let X have the columns vectors, and R = S X - value X. Gershgorin's theorem shows that X'X >= 1/4. Then
// |(S - value) y| <= 2 |R| |y| on a subspace of dimension k, so by the Courant-Fischer theorem k eigenvalues of (S - value)^2 are
// at most (2 |R|)^2. The Frobenius norm bounds |R|, and rounding S moves an eigenvalue by less than n units.
func (e *eigenspace) boundEigenvalues(ctx context.Context, s *symmetric) (b bracket, ok bool, err error) {
	residuals, err := e.computeResiduals(ctx, s)
	if err != nil {
		return b, false, err
	}
	squaredNorm, quarter := new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(2*e.scale-2))
	for j, x := range e.vectors {
		squaredNorm.Add(squaredNorm, dot(residuals[j], residuals[j]))
		lower := dot(x, x)
		for k, y := range e.vectors {
			if k != j {
				product := dot(x, y)
				lower.Sub(lower, product.Abs(product))
			}
		}
		if err := ctx.Err(); err != nil || lower.Cmp(quarter) < 0 {
			return b, false, err
		}
	}
	radius, _ := bigint.Sqrt(squaredNorm)
	radius.Rsh(radius, uint(e.scale-1)).Add(radius, big.NewInt(int64(len(s.null))+1))
	b = bracket{new(big.Int).Sub(e.value, radius), new(big.Int).Add(e.value, radius), e.scale}
	return b, b.hi.Cmp(toFixed(e.separator, e.scale)) < 0, nil
}

// computeResiduals returns S x - value x for each vector x, exactly, in units of 2^(-2 scale).
func (e *eigenspace) computeResiduals(ctx context.Context, s *symmetric) ([][]big.Int, error) {
	residuals := make([][]big.Int, len(e.vectors))
	return residuals, task.TryParallelFor(ctx, len(residuals), 1, func(j int) (err error) {
		residuals[j], err = s.mulShifted(ctx, e.value, e.vectors[j])
		return err
	})
}

// mulShifted returns the exact product (S - shift) x.
func (s *symmetric) mulShifted(ctx context.Context, shift *big.Int, x []big.Int) ([]big.Int, error) {
	y, err := s.MulVec(ctx, x)
	if err == nil {
		addScaled(y, x, new(big.Int).Neg(shift), 0)
	}
	return y, err
}

// addScaled adds factor 2^exponent x to y.
func addScaled(y, x []big.Int, factor *big.Int, exponent uint) {
	var term big.Int
	for i := range x {
		y[i].Add(&y[i], term.Lsh(term.Mul(factor, &x[i]), exponent))
	}
}

// scaleVectors returns new vectors, equal to those of e times 2^exponent.
func (e *eigenspace) scaleVectors(exponent uint) [][]big.Int {
	scaled := make([][]big.Int, len(e.vectors))
	for j, x := range e.vectors {
		scaled[j] = make([]big.Int, len(x))
		addScaled(scaled[j], x, big.NewInt(1), exponent)
	}
	return scaled
}

// refine returns a copy of e at the scale of s whose residuals are at the level of the rounding of s, or nil if they stall.
func (e *eigenspace) refine(ctx context.Context, s *symmetric) (*eigenspace, error) {
	const minBitsPerTwoIterations = 6
	n, extraBits := len(s.null), uint(s.Scale-e.scale)
	refined := &eigenspace{cluster: e.cluster, scale: s.Scale, value: new(big.Int).Lsh(e.value, extraBits)}
	refined.vectors = e.scaleVectors(extraBits)
	residuals, err := refined.computeResiduals(ctx, s)
	if err != nil {
		return nil, err
	}
	// Entry n is the inner product with the null vector. The rest of the residual hardly shows it if the gap is tiny.
	for j, x := range refined.vectors {
		residuals[j] = append(residuals[j], *dot(x, s.null))
	}
	for previous := [2]int{math.MaxInt, math.MaxInt}; ; {
		bitLen := 0
		for _, residual := range residuals {
			bitLen = max(bitLen, rational.Vector{Num: residual}.MaxBitLen())
		}
		if bitLen <= s.Scale+bits.Len(uint(n))+2 {
			return refined, nil
		}
		if bitLen > min(previous[0]-minBitsPerTwoIterations, 2*s.Scale) {
			return nil, nil
		}
		previous = [2]int{previous[1], bitLen}
		if err := refined.applyCorrections(ctx, s, residuals, bitLen); err != nil {
			return nil, err
		}
	}
}

// applyCorrections performs one iteration, and updates the residuals, whose entries have at most bitLen bits. Each product has
// one factor of floatScale bits, so the time is linear in the scale.
func (e *eigenspace) applyCorrections(ctx context.Context, s *symmetric, residuals [][]big.Int, bitLen int) error {
	n := len(s.null)
	valueChange := approx.Orthogonalize(toFloats(residuals[0][:n], bitLen), e.basis[1])
	valueStep, valueExponent := toMantissas([]float64{-valueChange}, bitLen-e.scale)
	e.value.Sub(e.value, new(big.Int).Lsh(&valueStep[0], valueExponent))
	return task.TryParallelFor(ctx, len(residuals), 1, func(j int) error {
		values := toFloats(residuals[j], bitLen)
		correction, nullComponent := values[:n], values[n]
		e.solveCorrection(correction)
		for i, null := range e.basis[0] {
			correction[i] += float64(nullComponent * null)
		}
		step, exponent := toMantissas(correction, bitLen-e.scale)
		product, err := s.mulShifted(ctx, e.value, step)
		if err != nil {
			return err
		}
		addScaled(residuals[j], e.vectors[j], &valueStep[0], valueExponent)
		addScaled(residuals[j], append(product, *dot(step, s.null)), big.NewInt(-1), exponent)
		addScaled(e.vectors[j], step, big.NewInt(-1), exponent)
		return nil
	})
}

// toMantissas approximates x 2^scale by integers of at most floatScale bits, times 2^exponent. It returns zeros unless x is finite.
func toMantissas(x []float64, scale int) (mantissas []big.Int, exponent uint) {
	mantissas = make([]big.Int, len(x))
	norm := max(slices.Max(x), -slices.Min(x))
	if math.IsNaN(norm) || math.IsInf(norm, 0) {
		return mantissas, 0
	}
	_, normBits := math.Frexp(norm)
	shift := max(scale+normBits-floatScale, 0)
	for i := range x {
		mantissas[i].SetInt64(int64(math.Ldexp(x[i], scale-shift)))
	}
	return mantissas, uint(shift)
}
