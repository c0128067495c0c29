package symbolic

import (
	"cmp"
	"context"
	"math"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/rational"
	"github.com/exactmc/exactmc/internal/limit"
)

// A prover computes reduced forms. A reduced form has expanded products of sums, Phi of only one of x and -x, no absolute
// value whose sign can be determined, one representative for atoms that are proved equal, and its roots, powers and
// logarithms of rationals over a coprime base. A form is proved to be 0 when it reduces to no terms.
//
// Each step is an identity, so a prover that exhausts its budget returns a valid, partially reduced form.
type prover struct {
	ctx    context.Context
	budget int64
	// hasSkippedStep is set once a step is skipped that a prover with a complete budget would take. Later results are then
	// not cached, so that they cannot weaken another proof.
	hasSkippedStep bool
}

const (
	maxExpansion = 1 << 12 // maximum term count of one expanded product
	maxPasses    = 6       // a product can require another pass, as when two roots of a sum are multiplied
)

func newProver(ctx context.Context) *prover { return &prover{ctx: ctx, budget: limit.ProofSteps} }

// consumeBudget subtracts steps, of about a microsecond each, from the budget, and reports whether it is still nonnegative.
func (p *prover) consumeBudget(steps int) bool {
	p.budget -= int64(steps)
	if p.ctx.Err() != nil {
		p.budget = -1
	}
	return p.budget >= 0
}

// hasBudget reports whether an optional operation of the given steps takes at most half of the remaining budget.
func (p *prover) hasBudget(steps int64) bool {
	p.hasSkippedStep = p.hasSkippedStep || steps > p.budget/2 && steps <= limit.ProofSteps/8
	return steps <= p.budget/2
}

// estimateGCDSteps estimates the cost of rational arithmetic on operands of aBits and bBits bits.
func estimateGCDSteps(aBits, bBits int) int {
	const maxSteps, log2BitProductsPerStep, log2BitsPerStep = 1 << 24, 21, 9
	return int(min(maxSteps, 1+int64(aBits)*int64(bBits)>>log2BitProductsPerStep+int64(aBits+bBits)>>log2BitsPerStep))
}

// estimateSteps estimates the cost of one arithmetic pass over the terms of f.
func (f *form) estimateSteps() (steps int) {
	for _, t := range f.terms {
		steps = min(1<<28, steps+estimateGCDSteps(ratBits(t.coef), ratBits(t.coef))+len(t.factors))
	}
	return steps
}

func (p *prover) reduce(f *form) *form {
	if _, ok := f.rat(); ok {
		return f
	}
	if reduced := f.reduced.Load(); reduced != nil {
		return reduced
	}
	if !p.consumeBudget(1) {
		return f
	}
	r := rewriter{prover: p}
	reduced := f
	for pass := 0; pass < maxPasses && p.consumeBudget(0); pass++ {
		var s sum
		r.collect(&s, reduced, ratOne)
		next := s.form()
		if next.same(reduced) {
			break
		}
		reduced = next
	}
	reduced = p.cancelDenominators(p.rebase(reduced))
	if p.consumeBudget(0) && !p.hasSkippedStep {
		reduced.reduced.Store(reduced)
		f.reduced.Store(reduced)
	}
	return reduced
}

func (p *prover) proveEqual(f, g *form) bool {
	return f.same(g) || p.consumeBudget(f.estimateSteps()+g.estimateSteps()) && p.reduce(sub(f, g)).isZero()
}

// A rewriter reduces the atoms of one sum.
type rewriter struct {
	*prover
	byHash  map[uint64][2]*atom // a visited atom and its representative
	byValue map[uint64][]*atom
}

// collect adds c*f to s, with every factor rewritten.
func (r *rewriter) collect(s *sum, f *form, c *big.Rat) {
	for _, t := range f.terms {
		coef := mulRat(c, t.coef)
		if !r.consumeBudget(estimateGCDSteps(ratBits(c), ratBits(coef))+len(t.factors)) || ratBits(coef) > limit.RationalBits {
			s.add(term{coef, t.factors}.limitCoefficient())
			continue
		}
		// Reducing each nested group of a large sum separately would take quadratic time.
		if a := t.matchAtom(group); a != nil && len(a.arg.terms) > maxTerms {
			r.collect(s, a.arg, coef)
			continue
		}
		s.addAll(r.expand(coef, t.factors))
	}
}

func (r *rewriter) expand(coef *big.Rat, factors []factor) *form {
	var sums []*form
	var unchanged []factor
	for _, x := range factors {
		switch f := r.rewriteFactor(x); {
		case f == nil:
			unchanged = append(unchanged, x)
		case f.isZero():
			return zero
		default:
			sums = append(sums, f)
		}
	}
	if sums == nil {
		return newSingleTerm(term{coef, factors})
	}
	result := newSingleTerm(normalizeProduct(coef, unchanged))
	for _, f := range sums {
		if expanded, ok := r.multiply(result, f); ok {
			result = expanded
		} else if !result.isZero() {
			result = newSingleTerm(result.asTerm().times(f.asTerm()))
		}
	}
	return result
}

// multiply expands f*g. It returns false if that exceeds maxExpansion or the budget.
func (p *prover) multiply(f, g *form) (*form, bool) {
	n, m := len(f.terms), len(g.terms)
	if min(n, m) > 1 && int64(n)*int64(m) > maxExpansion {
		return nil, false
	}
	cost := 2 * (int64(n)*int64(g.estimateSteps()) + int64(m)*int64(f.estimateSteps()))
	if !p.hasBudget(cost) || !p.consumeBudget(int(cost)) {
		return nil, false
	}
	return distribute(f, g), true
}

// rewriteFactor returns x rewritten, or nil if x is unchanged.
func (r *rewriter) rewriteFactor(x factor) *form {
	if x.arg == nil || !r.consumeBudget(2) {
		return nil
	}
	arg := r.reduce(x.arg)
	var value *form
	switch x.kind {
	case exponential:
		value = buildExp(arg)
	case logarithm:
		if q, ok := arg.rat(); ok && q.Num().Cmp(q.Denom()) > 0 && arg == x.arg {
			return nil
		}
		value = buildLog(arg)
	case phi:
		value = buildPhi(arg)
		if value.matchAtom(phi) != nil && r.chooseOrientation(arg) > 0 {
			value = sub(one, buildPhi(neg(arg)))
		}
	case absolute:
		const failedSearch = limit.ProofSteps / 8
		if !r.hasBudget(failedSearch) {
			return nil
		}
		sign, err := computeSign(r.ctx, arg)
		value = applySign(arg, sign)
		if err != nil {
			r.consumeBudget(failedSearch)
			value = newFuncAtom(absolute, applySign(arg, arg.leadingCoefficient().Sign()), false).form()
		}
	default:
		value = arg
	}
	if x.kind != group {
		if a := value.matchAtom(x.kind); a != nil && a.same(x.atom) { // x.atom has the cached enclosure
			value = x.form()
		}
		value = r.unify(value)
		if value.matchAtom(x.kind) == x.atom {
			return nil
		}
	}
	return r.expandPower(value, x.exp, x.positive || !x.exp.IsInt())
}

// expandPower returns f^e, expanded as far as the budget allows. positive states that f is proved positive.
func (r *rewriter) expandPower(f *form, e *big.Rat, positive bool) *form {
	switch {
	case f.isZero() || rational.IsOne(e):
		return f
	case len(f.terms) == 1 && (e.IsInt() || f.syntacticSign() > 0):
		return newSingleTerm(f.terms[0].power(e))
	}
	result := one
	if integerPart, remainder := splitRat(e); integerPart.Sign() > 0 && integerPart.BitLen() <= 7 {
		ok := true
		for n := integerPart.Int64(); n > 0 && ok; n-- {
			result, ok = r.multiply(result, f)
		}
		switch {
		case !ok:
			result = one
		case remainder.Sign() == 0:
			return result
		default:
			e = remainder
		}
	}
	if !r.consumeBudget(f.estimateSteps()) {
		return distribute(result, newSingleTerm(term{ratOne, []factor{{newFuncAtom(group, f, positive), e}}}))
	}
	// Dividing by the leading coefficient makes all multiples of a sum share one atom.
	lead := f.leadingCoefficient()
	if positive {
		lead = absRat(lead)
	}
	base := r.findRepresentative(newFuncAtom(group, scale(f, invRat(lead)), positive))
	return distribute(result, newSingleTerm(term{lead, []factor{{base, ratOne}}}.power(e)))
}

// leadingCoefficient returns the coefficient of the term with the minimum hash, which is the same term in every multiple of
// f != 0.
func (f *form) leadingCoefficient() *big.Rat {
	return slices.MinFunc(f.terms, func(t, u term) int { return cmp.Compare(t.hash(), u.hash()) }).coef
}

// unify replaces each function in f by its representative.
func (r *rewriter) unify(f *form) *form {
	var s sum
	for _, t := range f.terms {
		factors := slices.Clone(t.factors)
		for i, x := range factors {
			if x.arg != nil {
				factors[i].atom = r.findRepresentative(x.atom)
			}
		}
		s.add(normalizeProduct(t.coef, factors))
	}
	return s.form()
}

// findRepresentative returns the first visited atom that is proved equal to a.
func (r *rewriter) findRepresentative(a *atom) *atom {
	if seen, ok := r.byHash[a.hash]; ok && seen[0].same(a) {
		return seen[1]
	}
	if a.arg == nil {
		return a
	}
	if r.byHash == nil {
		r.byHash, r.byValue = map[uint64][2]*atom{}, map[uint64][]*atom{}
	}
	chosen := a
	if _, rational := a.arg.rat(); !rational {
		key := r.computeFingerprint(a.arg) + uint64(a.kind)
		if i := slices.IndexFunc(r.byValue[key], func(b *atom) bool {
			return b.kind == a.kind && r.consumeBudget(1) && r.proveEqual(a.arg, b.arg)
		}); i >= 0 {
			chosen = r.byValue[key][i]
		} else {
			r.byValue[key] = append(r.byValue[key], a)
		}
	}
	r.byHash[a.hash] = [2]*atom{a, chosen}
	return chosen
}

const fingerprintPrec = 160

// computeFingerprint hashes an approximation of f. It is almost always equal for equal numbers, and rarely for others.
func (p *prover) computeFingerprint(f *form) uint64 {
	if f.hasOpaque {
		return 0
	}
	e := evaluator{ctx: p.ctx, prec: fingerprintPrec}
	// The factor pi moves small dyadic rationals away from the bucket boundaries.
	return math.Float64bits(e.encloseForm(f).Approx()*math.Pi) >> 20 << 8
}

// chooseOrientation returns a sign that selects f or -f, for f != 0. It is the sign of f if fingerprintPrec bits determine
// that.
func (p *prover) chooseOrientation(f *form) int {
	sign := f.syntacticSign()
	if sign == 0 {
		e := evaluator{ctx: p.ctx, prec: fingerprintPrec}
		sign, _ = e.encloseForm(f).Sign()
	}
	return cmp.Or(sign, f.leadingCoefficient().Sign())
}

// cancelDenominators returns a rational if f, put over a common denominator, is one. Otherwise it returns f.
func (p *prover) cancelDenominators(f *form) *form {
	var commonDenominator []factor
	for _, t := range f.terms {
		for _, x := range t.factors {
			if x.kind != group || x.exp.Sign() > 0 {
				continue
			}
			floor, _ := splitRat(x.exp)
			needed := negRat(fromInt(floor))
			if i := findFactor(commonDenominator, x.atom); i < 0 {
				commonDenominator = append(commonDenominator, factor{x.atom, needed})
			} else if needed.Cmp(commonDenominator[i].exp) > 0 {
				commonDenominator[i].exp = needed
			}
			if len(commonDenominator) > maxFactors/2 {
				return f
			}
		}
	}
	if commonDenominator == nil || !p.consumeBudget(f.estimateSteps()) {
		return f
	}
	den := newSingleTerm(term{ratOne, commonDenominator})
	num := p.reduce(distribute(f, den))
	if num.isZero() {
		return zero
	}
	den = p.reduce(den)
	if i := slices.IndexFunc(den.terms, num.terms[0].isLike); i >= 0 {
		if ratio := mulRat(num.terms[0].coef, invRat(den.terms[i].coef)); p.proveEqual(num, scale(den, ratio)) {
			return newConstant(ratio)
		}
	}
	return f
}
