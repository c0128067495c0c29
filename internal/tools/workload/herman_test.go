package workload

import (
	"math/big"
	"testing"

	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
)

// From three tokens at distances a, b and c in a ring of n, the mean time to stabilize is 4abc/n (McIver and Morgan 2005).
func TestHerman_MatchesThreeTokenFormula(t *testing.T) {
	transitions, stableStates := Herman(7)
	k, err := kernel.NewSparse(len(transitions), transitions.Entries())
	if err != nil {
		t.Fatal(err)
	}
	hitting, err := chain.New(k).Hit(stableStates...)
	if err != nil {
		t.Fatal(err)
	}
	const state = 0b0100110 // tokens at processes 0, 2 and 4
	actual, err := hitting.MeanTime(state)
	if expected := big.NewRat(4*2*2*3, 7); err != nil || actual.Cmp(expected) != 0 {
		t.Fatalf("MeanTime = %v, %v; expected %v", actual, err, expected)
	}
}
