package symbolic

import (
	"math/big"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/special"
	"github.com/exactmc/exactmc/internal/testutil"
)

var token = regexp.MustCompile(`\w+|\S`)

// A parser encloses a printed form, with the usual order of operations and no rewriting.
type parser []string

func (r *parser) consumeToken(s string) bool {
	if len(*r) == 0 || (*r)[0] != s {
		return false
	}
	*r = (*r)[1:]
	return true
}

func (r *parser) parseSum() (x ball.Ball) {
	for first := true; ; first = false {
		switch {
		case r.consumeToken("-"):
			x = x.Sub(r.parseProduct(), referencePrec)
		case first || r.consumeToken("+"):
			x = x.Add(r.parseProduct(), referencePrec)
		default:
			return x
		}
	}
}

func (r *parser) parseProduct() ball.Ball {
	for x := r.parsePower(); ; {
		switch {
		case r.consumeToken("*"):
			x = x.Mul(r.parsePower(), referencePrec)
		case r.consumeToken("/"):
			x = x.Quo(r.parsePower(), referencePrec)
		default:
			return x
		}
	}
}

func (r *parser) parsePower() ball.Ball {
	x := r.parseAtom()
	if !r.consumeToken("^") {
		return x
	}
	if n, ok := new(big.Int).SetString((*r)[0], 10); ok && r.consumeToken(n.String()) {
		return special.Pow(background, x, n, referencePrec)
	}
	return special.Exp(background, special.Log(background, x, referencePrec).Mul(r.parseAtom(), referencePrec), referencePrec)
}

func (r *parser) parseAtom() ball.Ball {
	name := (*r)[0]
	r.consumeToken(name)
	if n, ok := new(big.Int).SetString(name, 10); ok {
		return ball.FromInt(n)
	}
	if name == "pi" {
		return special.Pi(background, referencePrec)
	}
	if name != "(" {
		r.consumeToken("(")
	}
	x := r.parseSum()
	r.consumeToken(")")
	switch name {
	case "sqrt":
		return x.Sqrt(referencePrec)
	case "exp":
		return special.Exp(background, x, referencePrec)
	case "log":
		return special.Log(background, x, referencePrec)
	case "Phi":
		return special.Phi(background, x, referencePrec)
	case "abs":
		return x.Abs()
	}
	return x
}

func TestString_ParsesToSameValue(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		for range 5 {
			x := drawReferencePair(t, rapid.IntRange(1, 5).Draw(t, "depth"))
			if x.reference.Accuracy() < 200 {
				continue
			}
			for _, text := range []string{x.String(), Value{f: newProver(background).reduce(x.form())}.String()} {
				if r := parser(token.FindAllString(text, -1)); len(text) < 5000 {
					requireOverlap(t, r.parseSum(), x.reference)
					require.Empty(t, r, text)
				}
			}
		}
	})
}
