package spectral

import (
	"cmp"
	"context"
	"math/big"
	"math/bits"
	"math/rand/v2"

	"github.com/exactmc/exactmc/internal/arith/ball"
)

// A bracket is an immutable interval that provably contains the gap, from lo to hi units of 2^-scale.
type bracket struct {
	lo, hi *big.Int
	scale  int
}

func (b bracket) width() *big.Int { return new(big.Int).Sub(b.hi, b.lo) }

func (b bracket) hasPrecision(precision int) bool {
	return b.width().BitLen()+precision < b.lo.BitLen()
}

func (b bracket) ball() ball.Ball {
	return ball.New(new(big.Int).Add(b.lo, b.hi), b.width(), -int64(b.scale)-1)
}

// A search narrows a bracket by spectrum slicing. Each iteration factorizes at a shift just below the estimated gap. One
// eigenvalue below the shift, the 0, proves a lower bound, and inverse iteration with the factors gives an upper bound and
// the next shift. More eigenvalues prove an upper bound. The shifts converge superlinearly, and at worst they bisect the
// bracket.
type search struct {
	*problem
	bracket
	factors     *symmetric
	shiftOffset *big.Int    // the distance from hi down to the next shift
	x           []big.Int   // an approximate eigenvector
	eigenspace  *eigenspace // nil unless the bracket comes from iterative refinement
}

func (p *problem) newSearch(b bracket) *search {
	s := &search{problem: p, bracket: b, shiftOffset: b.width(), x: make([]big.Int, p.m.Len())}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range s.x {
		s.x[i].SetInt64(int64(random.Uint64()))
	}
	return s
}

// findInitialBracket returns a search whose bracket has the given relative precision.
//
// Where a factorization costs much more than a product, it tries iterative refinement first. Otherwise the first shift is just
// below a Lanczos estimate of the gap, which saves the iterations far from it. No bound depends on the estimate, but the bracket
// that findClosedForm starts from does.
func (p *problem) findInitialBracket(ctx context.Context, precision int) (*search, error) {
	s := p.newSearch(bracket{new(big.Int), big.NewInt(2), 0})
	if err := s.rescale(ctx, precision+16); err != nil {
		return nil, err
	}
	if p.productCount > 8*float64(len(p.Columns.To)) {
		a, err := s.factors.newFloatMatrix(ctx, s.x)
		if err != nil {
			return nil, err
		}
		e, err := p.isolateCluster(ctx, a)
		if err != nil {
			return nil, err
		}
		// Spectrum slicing exceeds precision by up to 3 bits, and findClosedForm must not get fewer here.
		if refined, err := s.narrowByRefinement(ctx, e, precision+8); refined != nil || err != nil {
			return refined, err
		}
		if a.target > 0 {
			s.shiftOffset = new(big.Int).Sub(s.hi, toFixed(a.target, s.scale))
		}
	}
	return s, s.narrowBracket(ctx, precision)
}

// increasePrecision returns a search whose bracket has the given relative precision. It does not modify s, which has no factors.
func (s *search) increasePrecision(ctx context.Context, precision int) (*search, error) {
	next := &search{problem: s.problem, bracket: s.bracket, shiftOffset: s.width(), x: make([]big.Int, len(s.x))}
	if s.shouldUseRefinement(precision) {
		if refined, err := next.narrowByRefinement(ctx, s.eigenspace, precision); refined != nil || err != nil {
			return refined, err
		}
	}
	for i := range s.x {
		next.x[i].Set(&s.x[i])
	}
	return next, next.refineBracket(ctx, precision)
}

// narrowBracket iterates until the bracket has the given relative precision.
func (s *search) narrowBracket(ctx context.Context, precision int) error {
	for !s.hasPrecision(precision) {
		if err := s.rescale(ctx, precision); err != nil {
			return err
		}
		shift := new(big.Int).Sub(s.hi, maxInt(s.shiftOffset, s.minShiftOffset(precision)))
		if s.lo.Sign() > 0 {
			shift = maxInt(shift, new(big.Int).Rsh(new(big.Int).Add(s.lo, s.hi), 1))
		} else if shift.Sign() <= 0 {
			shift.Mul(s.factors.ErrorBound, big.NewInt(-2)) // far enough from the eigenvalue 0 that its eigenvector does not dominate
		}
		distance := new(big.Int).Sub(s.hi, shift)
		below, err := s.sliceSpectrum(ctx, shift)
		switch {
		case err != nil:
			return err
		case !below:
			s.shiftOffset = distance.Lsh(distance, 4)
		case !s.hasPrecision(precision):
			if err := s.runInverseIteration(ctx, precision); err != nil {
				return err
			}
		}
	}
	return nil
}

// sliceSpectrum factorizes at shift, and moves one endpoint of the bracket to within ErrorBound of it. It reports whether
// that was the lower endpoint.
func (s *search) sliceSpectrum(ctx context.Context, shift *big.Int) (below bool, err error) {
	f := s.factors
	if err := f.Factorize(ctx, shift); err != nil {
		return false, err
	}
	if f.NegativeCount > 1 {
		s.hi = minInt(s.hi, new(big.Int).Add(shift, f.ErrorBound))
	} else {
		s.lo = maxInt(s.lo, new(big.Int).Sub(shift, f.ErrorBound))
	}
	return f.NegativeCount <= 1, nil
}

// refineBracket is narrowBracket for a bracket that already has some precision, and an x of similar accuracy. The Rayleigh
// quotient has twice the correct bits of x, so one factorization usually doubles the precision.
func (s *search) refineBracket(ctx context.Context, precision int) error {
	if s.hasPrecision(precision) {
		return nil
	}
	if err := cmp.Or(s.refineBracket(ctx, min(precision/2+16, precision-1)), s.rescale(ctx, precision)); err != nil {
		return err
	}
	f := s.factors
	if err := f.deflate(ctx, s.x); err != nil {
		return err
	}
	upper, _, err := f.boundRayleighQuotient(ctx, s.x)
	if err != nil {
		return err
	}
	if upper != nil {
		s.hi = minInt(s.hi, upper)
		below, err := s.sliceSpectrum(ctx, new(big.Int).Sub(s.hi, s.minShiftOffset(precision)))
		if below {
			err = f.Solve(ctx, s.x)
		}
		if err != nil {
			return err
		}
	}
	s.shiftOffset = s.width()
	return s.narrowBracket(ctx, precision)
}

// minShiftOffset is the distance from hi down to a shift that gives the precision.
func (s *search) minShiftOffset(precision int) *big.Int {
	return new(big.Int).Rsh(s.hi, uint(precision)+3)
}

// rescale increases scale enough for precision, given the upper bound on the gap.
func (s *search) rescale(ctx context.Context, precision int) error {
	guardBits := 2*bits.Len(uint(s.m.Len()+3)) + 12
	scale := s.scale - s.hi.BitLen() + precision + guardBits
	switch {
	case s.factors != nil && scale <= s.scale:
		return nil
	case s.factors != nil && s.hi.BitLen() < guardBits:
		scale, s.shiftOffset = max(scale, 2*s.scale), s.hi // the gap may be arbitrarily smaller
	}
	scale = max(scale+8, s.scale)
	matrix, err := s.newSymmetric(ctx, scale)
	if err != nil {
		return err
	}
	toNewScale := func(x *big.Int) *big.Int { return new(big.Int).Lsh(x, uint(scale-s.scale)) }
	s.bracket, s.shiftOffset, s.factors = bracket{toNewScale(s.lo), toNewScale(s.hi), scale}, toNewScale(s.shiftOffset), matrix
	return nil
}

// runInverseIteration improves x while that is cheaper than a new factorization.
func (s *search) runInverseIteration(ctx context.Context, precision int) error {
	f := s.factors
	if err := f.deflate(ctx, s.x); err != nil {
		return err
	}
	s.shiftOffset = s.width()
	var last *big.Int
	for iteration := range 5 + int(s.productCount)/len(f.Entries)/4 {
		if err := cmp.Or(f.Solve(ctx, s.x), f.deflate(ctx, s.x)); err != nil {
			return err
		}
		upper, residual, err := f.boundRayleighQuotient(ctx, s.x)
		if upper == nil || err != nil {
			return err
		}
		s.hi = minInt(s.hi, upper)
		// Some eigenvalue is within residual of the Rayleigh quotient, and it is most likely the gap.
		s.shiftOffset = new(big.Int).Add(residual, f.ErrorBound)
		s.shiftOffset.Lsh(s.shiftOffset, 1)
		stalled := iteration > 2 && residual.Cmp(last) >= 0
		last = residual
		if stalled || residual.Cmp(f.ErrorBound) <= 0 || s.shiftOffset.BitLen()+precision+4 < s.hi.BitLen() {
			break
		}
	}
	if s.lo.Sign() == 0 && s.hi.BitLen() > f.ErrorBound.BitLen()+12 {
		s.shiftOffset = minInt(s.shiftOffset, new(big.Int).Rsh(s.hi, 1))
	}
	return nil
}

func minInt(x, y *big.Int) *big.Int {
	if x.Cmp(y) <= 0 {
		return x
	}
	return y
}

func maxInt(x, y *big.Int) *big.Int {
	if x.Cmp(y) >= 0 {
		return x
	}
	return y
}
