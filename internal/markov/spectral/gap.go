package spectral

import (
	"context"
	"math"
	"math/big"
	"sync/atomic"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/linalg/certified"
	"github.com/exactmc/exactmc/internal/linalg/graph"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

type problem struct {
	*graph.SymbolicFactor
	m            *sparse.CSR
	pi           rational.Vector
	productCount float64 // of one factorization
}

func newProblem(ctx context.Context, m *sparse.CSR, pi rational.Vector) (*problem, error) {
	factor, err := graph.NewSymbolicFactor(ctx, m.Graph(), func(entryCount float64, isFinal bool) error {
		if isFinal {
			return checkFactorSize(entryCount, 0) // newSymmetric checks it again at the actual scale
		}
		return checkFactorSize(entryCount, 2*minPrecision)
	})
	if err != nil {
		return nil, err
	}
	return &problem{factor, m, pi, certified.CountProducts(factor)}, nil
}

// checkFactorSize rejects a factor that exceeds the result limit. Each entry takes three numbers of scale bits.
func checkFactorSize(entryCount float64, scale int) error {
	return limit.CheckResult("the factorization for the spectral gap", 3*entryCount, float64(scale))
}

// Gap returns 1 minus the second largest eigenvalue of m, which is irreducible, has more than one state, and is in detailed
// balance with pi. A result without a closed form prints as name.
func Gap(ctx context.Context, name string, m *sparse.CSR, pi rational.Vector) (symbolic.Value, error) {
	if m.Len() <= 3 {
		return solveSmallGap(m)
	}
	p, err := newProblem(ctx, m, pi)
	if err != nil {
		return symbolic.Value{}, err
	}
	precision, err := p.selectInitialPrecision(ctx)
	if err != nil {
		return symbolic.Value{}, err
	}
	s, err := p.findInitialBracket(ctx, precision)
	if err != nil {
		return symbolic.Value{}, err
	}
	if exact, ok, err := s.findClosedForm(ctx); ok || err != nil {
		return exact, err
	}
	s.factors = nil
	var best atomic.Pointer[search] // a stored search is immutable
	best.Store(s)
	return symbolic.Defined(name, definition{m}, func(ctx context.Context, prec uint) (ball.Ball, error) {
		known := best.Load()
		if known.hasPrecision(int(prec)) {
			return known.ball(), nil
		}
		s, err := known.increasePrecision(ctx, int(prec))
		if err != nil {
			return ball.Ball{}, err
		}
		s.factors = nil
		best.CompareAndSwap(known, s)
		return s.ball(), nil
	}), nil
}

// A definition identifies the gap of a matrix, so that the gaps of equal matrices compare equal.
type definition struct{ m *sparse.CSR }

func (d definition) Hash() uint64 { return uint64(d.m.Len())<<32 + uint64(len(d.m.Graph().To)) }

func (d definition) Same(other symbolic.Definition) bool {
	e, ok := other.(definition)
	return ok && d.m.HasEqualEntries(e.m)
}

// minPrecision almost always suffices for a correctly rounded float64 of the gap or its inverse.
const minPrecision = 96

// selectInitialPrecision returns enough bits to recognize a rational or quadratic gap, where that is cheap. With D a common
// denominator, D times an eigenvalue is an algebraic integer, so a quadratic one has three coefficients of about twice the
// bit length of D. The loop stops early, because D may be too large to compute.
func (p *problem) selectInitialPrecision(ctx context.Context) (int, error) {
	maxPrecision := int(min(max(64*math.Sqrt(4e5/p.productCount), minPrecision), 1<<14))
	var scratch big.Int
	den := big.NewInt(1)
	for i := 0; i < p.m.Len() && 6*den.BitLen() < maxPrecision; i++ {
		if err := rational.LCM(ctx, den, p.m.Dens().At(i, &scratch)); err != nil {
			return 0, err
		}
	}
	return min(max(6*den.BitLen()+2*significanceBits, minPrecision), maxPrecision), nil
}

// solveSmallGap solves for the one or two nonzero eigenvalues of I - K, from their sum and their product.
func solveSmallGap(m *sparse.CSR) (symbolic.Value, error) {
	var sum, product, term big.Rat
	for i := range m.Len() {
		exitRate := m.At(i, i)
		exitRate.Sub(big.NewRat(1, 1), exitRate)
		product.Add(&product, term.Mul(&sum, exitRate))
		sum.Add(&sum, exitRate)
		for j := range i {
			product.Sub(&product, term.Mul(m.At(i, j), m.At(j, i)))
		}
	}
	if m.Len() == 2 {
		return symbolic.FromRat(&sum), nil
	}
	half := sum.Mul(&sum, big.NewRat(1, 2))
	root, err := symbolic.FromRat(term.Sub(term.Mul(half, half), &product)).Sqrt()
	return symbolic.FromRat(half).Sub(root), err
}
