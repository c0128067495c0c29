package gonum

import (
	"errors"
	"math/big"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"
	"gonum.org/v1/gonum/stat/samplemv"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/posterior"
)

// The sampler passes, with and without burn-in. It fails when its density has the covariance 0.5 instead of 0.6.
func TestCheckPosterior_MultivariateMetropolisHastings(t *testing.T) {
	q := exactmc.Q
	target, err := posterior.NewMultivariateNormal([]*big.Rat{q("1"), q("-2")}, [][]*big.Rat{{q("1"), q("0.6")}, {q("0.6"), q("1")}})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		covariance float64
		burnIn     int
		expected   error
	}{{0.6, 0, nil}, {0.6, 2, nil}, {0.5, 0, chaintest.ErrFault}} {
		density, _ := distmv.NewNormal([]float64{1, -2}, mat.NewSymDense(2, []float64{1, c.covariance, c.covariance, 1}), nil)
		var summary chaintest.Summary
		err := chaintest.CheckPosterior(target, func(x []float64, r *rand.Rand) []float64 {
			proposal, _ := samplemv.NewProposalNormal(mat.NewSymDense(2, []float64{2, 0, 0, 2}), r)
			next := mat.NewDense(1, 2, nil)
			samplemv.MetropolisHastingser{Initial: x, Target: density, Proposal: proposal, Src: r, BurnIn: c.burnIn}.Sample(next)
			return next.RawRowView(0)
		}, chaintest.Draws(200_000), chaintest.Summarize(&summary))
		t.Logf("covariance = %v, BurnIn = %d: error = %v; %v", c.covariance, c.burnIn, err, summary)
		if !errors.Is(err, c.expected) {
			t.Errorf("error = %v; expected %v", err, c.expected)
		}
	}
}
