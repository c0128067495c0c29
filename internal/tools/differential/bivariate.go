package main

import (
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/posterior"
)

// checkBivariate draws thresholds within the range of Arb's quadrature, and correlations that include -1, 0 and 1.
func (a *tester) checkBivariate() {
	drawThreshold := func() *big.Rat { return big.NewRat(a.Int63n(41)-20, choose[int64](a.Rand, 2, 7, 1000)) }
	den := choose[int64](a.Rand, 2, 100, 10_000)
	num := choose(a.Rand, a.Int63n(2*den+1)-den, den-1, 1-den)
	e := &expression{Op: "bivariate_phi", Rats: []*big.Rat{drawThreshold(), drawThreshold(), big.NewRat(num, den)}}
	x, err := posterior.BivariatePhi(exactmc.FromRat(e.Rats[0]), exactmc.FromRat(e.Rats[1]), exactmc.FromRat(e.Rats[2]))
	a.checkBounds("bivariate", e, x, err)
}
