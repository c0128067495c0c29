package recurrence

import (
	"context"
	"math/big"
	"slices"

	"github.com/exactmc/exactmc/internal/arith/modular"
	"github.com/exactmc/exactmc/internal/arith/rational"
)

// A polynomial has integer coefficients, constant term first. It is immutable.
type polynomial []big.Int

func unitPolynomial() polynomial { return polynomial{*big.NewInt(1)} }

func (q polynomial) degree() int { return len(q) - 1 }

// mulLinear returns q times (x - r).
func (q polynomial) mulLinear(r *big.Int) polynomial {
	out := make(polynomial, len(q)+1)
	var term big.Int
	for i := range q {
		out[i].Sub(&out[i], term.Mul(&q[i], r))
		out[i+1].Set(&q[i])
	}
	return out
}

// divLinear divides q by (x - r). The remainder is q(r).
func (q polynomial) divLinear(r *big.Int) (quotient polynomial, remainder *big.Int) {
	if len(q) == 0 {
		return nil, new(big.Int)
	}
	out := make(polynomial, len(q))
	out[q.degree()].Set(&q[q.degree()])
	for i := q.degree() - 1; i >= 0; i-- {
		out[i].Mul(&out[i+1], r).Add(&out[i], &q[i])
	}
	return out[1:], &out[0]
}

// removeRoot divides the monic q by every factor (x - r), and returns the quotient and the multiplicity of r.
func (q polynomial) removeRoot(r *big.Int) (deflated polynomial, count int) {
	for {
		quotient, remainder := q.divLinear(r)
		if remainder.Sign() != 0 {
			return q, count
		}
		q, count = quotient, count+1
	}
}

// expandTaylor returns the first count coefficients of q in powers of x - r.
func (q polynomial) expandTaylor(ctx context.Context, r *big.Int, count int) polynomial {
	out := make(polynomial, count)
	for i := 0; i < count && ctx.Err() == nil; i++ {
		var remainder *big.Int
		q, remainder = q.divLinear(r)
		out[i] = *remainder
	}
	return out
}

// A root is an integer root, with its multiplicity.
type root struct {
	value        *big.Int
	multiplicity int
}

// findIntegerRoots returns the roots of the monic q if they are all integers. It tries candidates first.
//
// Roots modulo a small prime are Hensel-lifted and verified by division, so a prime modulo which two roots collide costs
// only a retry. A polynomial with an irrational root fails to split modulo infinitely many primes, so the search terminates.
func (q polynomial) findIntegerRoots(ctx context.Context, candidates ...*big.Int) (roots []root, ok bool, err error) {
	extractRoot := func(r *big.Int) {
		var count int
		if q, count = q.removeRoot(r); count > 0 {
			roots = append(roots, root{r, count})
		}
	}
	for _, r := range candidates {
		extractRoot(r)
	}
	for p := uint64(16 * len(q)); q.degree() > 1; {
		p = findNextPrime(p)
		found, splits := q.findRootsMod(p)
		if !splits {
			return nil, false, nil
		}
		undeflated := q
		for _, r := range found {
			if err := ctx.Err(); err != nil {
				return nil, false, err
			}
			extractRoot(undeflated.liftRoot(r, p))
		}
	}
	if q.degree() == 1 {
		extractRoot(new(big.Int).Neg(&q[0]))
	}
	return roots, true, nil
}

// findNextPrime returns the smallest prime above n > 1, by trial division.
func findNextPrime(n uint64) uint64 {
	for candidate, divisor := (n+1)|1, uint64(3); ; divisor += 2 {
		if divisor*divisor > candidate {
			return candidate
		} else if candidate%divisor == 0 {
			candidate, divisor = candidate+2, 1
		}
	}
}

// findRootsMod finds the roots of q modulo the small prime p by exhaustive search, and reports whether q splits.
func (q polynomial) findRootsMod(p uint64) (roots []root, splits bool) {
	image, quotient := make([]uint64, len(q)), make([]uint64, len(q))
	var residue big.Int
	for i := range q {
		image[i] = residue.Mod(&q[i], big.NewInt(int64(p))).Uint64()
	}
	for x := uint64(0); x < p && len(image) > 1; x++ {
		count := 0
		for ; ; count++ {
			var value uint64
			for i, c := range slices.Backward(image) {
				value = (value*x + c) % p
				quotient[i] = value
			}
			if value != 0 {
				break
			}
			image = image[:copy(image, quotient[1:len(image)])]
		}
		if count > 0 {
			roots = append(roots, root{new(big.Int).SetUint64(x), count})
		}
	}
	return roots, len(image) == 1
}

// liftRoot returns the integer root of q that is congruent to r modulo p and has the same multiplicity, if there is one.
// That is a simple root of a derivative, so each Newton step squares the modulus.
func (q polynomial) liftRoot(r root, p uint64) *big.Int {
	rootBits := 0 // Fujiwara's bound: no root exceeds twice the maximum of |q[i]|^(1/(d-i))
	for i := range q.degree() {
		rootBits = max(rootBits, q[i].BitLen()/(q.degree()-i)+2)
	}
	simple := q.derivative(r.multiplicity - 1)
	slope := simple.derivative(1)
	x, modulus := new(big.Int).Set(r.value), big.NewInt(int64(p))
	for modulus.BitLen() <= rootBits+1 {
		modulus.Mul(modulus, modulus)
		step := slope.evaluateMod(x, modulus)
		step.ModInverse(step, modulus)
		x.Sub(x, step.Mul(step, simple.evaluateMod(x, modulus))).Mod(x, modulus)
	}
	return modular.NewSymmetricReducer(modulus).Reduce(x)
}

// derivative returns the m-th derivative of q divided by m!.
func (q polynomial) derivative(m int) polynomial {
	out := make(polynomial, len(q)-m)
	for i := range out {
		out[i].Mul(&q[i+m], binomial(big.NewInt(int64(i+m)), m))
	}
	return out
}

func (q polynomial) evaluateMod(x, modulus *big.Int) *big.Int {
	value := new(big.Int)
	for i := q.degree(); i >= 0; i-- {
		value.Mul(value, x).Add(value, &q[i]).Mod(value, modulus)
	}
	return value
}

// binomial is n choose m.
func binomial(n *big.Int, m int) *big.Int {
	out := big.NewInt(1)
	var factor big.Int
	for i := range int64(m) {
		out.Mul(out, factor.Sub(n, factor.SetInt64(i))).Quo(out, factor.SetInt64(i+1))
	}
	return out
}

// divide returns the quotient of q by the monic divisor, and reports whether the remainder is 0.
func (q polynomial) divide(divisor polynomial) (quotient polynomial, exact bool) {
	remainder := make(polynomial, len(q))
	for i := range q {
		remainder[i].Set(&q[i])
	}
	var term big.Int
	for top := q.degree(); top >= divisor.degree(); top-- {
		for i := range divisor.degree() {
			if z := &remainder[top-divisor.degree()+i]; divisor[i].Sign() != 0 {
				z.Sub(z, term.Mul(&remainder[top], &divisor[i]))
			}
		}
	}
	return remainder[divisor.degree():], isZero(remainder[:divisor.degree()])
}

func isZero(v []big.Int) bool { return rational.Vector{Num: v}.IsZero() }
