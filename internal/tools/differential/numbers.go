package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

// An expression names a function in peer.py. Its arguments are Args, then Rats, then Problem, then Ints.
type expression struct {
	Op      string        `json:"op"`
	Args    []*expression `json:"args,omitempty"`
	Rats    []*big.Rat    `json:"rats,omitempty"`
	Problem *problem      `json:"problem,omitempty"`
	Ints    []int64       `json:"ints,omitempty"`
}

func (e *expression) String() string {
	text, _ := json.Marshal(e) // plain data
	return string(text)
}

// A dyadic is Mantissa 2^Exponent, with the mantissa in hexadecimal.
type dyadic struct {
	Mantissa string `json:"mantissa"`
	Exponent int    `json:"exponent"`
}

func convertToDyadic(x *big.Float) *dyadic {
	var m big.Float
	exponent, bitLength := x.MantExp(&m), int(x.MinPrec())
	integer, _ := m.SetMantExp(&m, bitLength).Int(nil)
	return &dyadic{integer.Text(16), exponent - bitLength}
}

// drawRational draws values at which bounds tend to fail: near 0 and 1, of large magnitude or bit length, and at powers of two.
func (a *tester) drawRational() *big.Rat {
	q := big.NewRat(a.Int63n(4001)-2000, 1+a.Int63n(choose[int64](a.Rand, 1, 40, 1000)))
	tiny := new(big.Rat).SetFrac(big.NewInt(a.Int63n(7)-3), new(big.Int).Lsh(big.NewInt(1), uint(a.Intn(400))))
	switch a.Intn(8) {
	case 0:
		return q.Mul(q, tiny)
	case 1:
		return tiny.Add(tiny, big.NewRat(choose[int64](a.Rand, 1, -1, 2, 4), choose[int64](a.Rand, 1, 1, 2)))
	case 2:
		return q.SetFloat64(a.NormFloat64() * choose(a.Rand, 1.0, 10, 60))
	case 3:
		top := new(big.Int).Lsh(big.NewInt(1), uint(40+a.Intn(600)))
		return q.Mul(q, new(big.Rat).SetFrac(new(big.Int).Rand(a.Rand, top), top.Add(top, big.NewInt(77))))
	case 4, 5:
		return q.SetFrac64(a.Int63n(161)-80, 1+a.Int63n(12))
	}
	return q
}

func (a *tester) drawVariance() *big.Rat {
	for {
		if q := a.drawRational(); q.Sign() != 0 {
			return q.Abs(q)
		}
	}
}

// drawLeaf draws a number that is made from rationals alone.
func (a *tester) drawLeaf() (*expression, exactmc.Real, error) {
	e := &expression{Op: choose(a.Rand, "rat", "rat", "rat", "rat", "rat", "rat", "rat", "pi", "phi_inv", "mass", "tv", "hellinger", "kl")}
	q := a.drawRational()
	switch e.Op {
	case "rat":
		e.Rats = []*big.Rat{q}
		return e, exactmc.FromRat(q), nil
	case "pi":
		return e, exactmc.Pi(), nil
	case "phi_inv":
		if q.Abs(q).Cmp(big.NewRat(1, 1)) > 0 {
			q.Inv(q)
		}
		e.Rats = []*big.Rat{q}
		x, err := posterior.PhiInv(q)
		return e, x, err
	}
	e.Rats = []*big.Rat{a.drawRational(), a.drawVariance(), q, a.drawVariance()}
	if a.Intn(4) == 0 {
		e.Rats[3] = e.Rats[1]
	}
	p, _ := posterior.NewNormal(e.Rats[0], e.Rats[1]) // the variances are positive
	other, _ := posterior.NewNormal(e.Rats[2], e.Rats[3])
	if e.Op == "mass" {
		x, err := p.Mass(q, new(big.Rat).Add(q, e.Rats[3]))
		return e, x, err
	}
	distances := map[string]func(p, q posterior.Normal) exactmc.Real{"tv": posterior.TV, "hellinger": posterior.Hellinger, "kl": posterior.KL}
	return e, distances[e.Op](p, other), nil
}

func (a *tester) drawExpression(depth int) (*expression, exactmc.Real, error) {
	if depth == 0 {
		return a.drawLeaf()
	}
	inner, x, err := a.drawExpression(depth - 1)
	if err != nil {
		return nil, x, err
	}
	e := &expression{Op: choose(a.Rand, "add", "sub", "mul", "quo", "abs", "exp", "log", "sqrt", "pow", "phi", "phi", "log_phi", "near")}
	e.Args = []*expression{inner}
	switch e.Op {
	case "abs":
		return e, x.Abs(), nil
	case "exp":
		return e, x.Exp(), nil
	case "phi":
		return e, posterior.Phi(x), nil
	case "log_phi":
		return e, posterior.LogPhi(x), nil
	case "log":
		x, err = x.Abs().Log()
		return e, x, err
	case "sqrt":
		x, err = x.Abs().Sqrt()
		return e, x, err
	case "pow":
		e.Ints = []int64{choose[int64](a.Rand, -3, -1, 2, 3, 17, 1000, 100_003)}
		x, err = x.Pow(e.Ints[0])
		return e, x, err
	case "near": // x minus its own float64, so that 53 bits cancel
		f, err := x.Float64()
		if err != nil || math.IsInf(f, 0) {
			return inner, x, nil
		}
		e.Rats = []*big.Rat{new(big.Rat).SetFloat64(f)}
		return e, x.Sub(exactmc.FromRat(e.Rats[0])), nil
	}
	second, y, err := a.drawExpression(a.Intn(depth))
	if e.Args = append(e.Args, second); err != nil {
		return nil, x, err
	}
	if e.Op == "quo" {
		x, err = x.Quo(y)
		return e, x, err
	}
	ops := map[string]func(x, y exactmc.Real) exactmc.Real{"add": exactmc.Real.Add, "sub": exactmc.Real.Sub, "mul": exactmc.Real.Mul}
	return e, ops[e.Op](x, y), nil
}

func (a *tester) checkNumber() {
	e, x, err := a.drawExpression(choose(a.Rand, 0, 1, 1, 1, 2, 2, 3))
	a.checkBounds("numbers", e, x, err)
}

// checkBounds checks the width of x's bounds here, and has Arb say whether they hold the value.
func (a *tester) checkBounds(kind string, e *expression, x exactmc.Real, err error) {
	bits := uint(1 + a.Intn(choose(a.Rand, 8, 70, 70, 300, 300, 1500)))
	if kind == "numbers" && a.Intn(200) == 0 {
		bits = uint(a.Intn(12_000))
	}
	var lo, hi *big.Float
	if err == nil {
		lo, hi, err = x.Enclose(bits)
	}
	if err != nil {
		a.count(kind, "rejected: "+classifyError(err))
		a.logVerbose("%s: %v: %v", kind, err, e)
		return
	}
	width := new(big.Float).SetPrec(64).SetMode(big.AwayFromZero).Sub(hi, lo)
	if width.SetMantExp(width, int(bits)); width.Cmp(new(big.Float).Abs(lo)) > 0 && width.Cmp(new(big.Float).Abs(hi)) > 0 {
		a.fail("%s: too wide at %d bits: %v", kind, bits, e)
	}
	a.compareWithPeer(kind, claim{Of: e, Lo: convertToDyadic(lo), Hi: convertToDyadic(hi), Bits: bits},
		func() string { return fmt.Sprint(bits, " bits of ", e) })
}

func classifyError(err error) string {
	for _, kind := range []error{exactmc.ErrInvalid, exactmc.ErrNotUnique, exactmc.ErrUndefined, exactmc.ErrInfinite, exactmc.ErrTooLarge,
		exactmc.ErrUndecided} {
		if errors.Is(err, kind) {
			return kind.Error()
		}
	}
	return err.Error()
}
