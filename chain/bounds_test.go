package chain_test

import (
	"context"
	"fmt"
	"log"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// A test may assert that the average of 10,000 steps lies in this interval, and flake once in a billion runs at most.
func ExampleAverage_Bounds() {
	k, err := kernel.Flip(exactmc.Q("1/100"))
	if err != nil {
		log.Fatal(err)
	}
	signs := []*big.Rat{exactmc.Q("-1"), exactmc.Q("1")}
	average, err := chain.New(k).Average(signs, chain.Run{Start: kernel.Point(2, 1), N: 10_000})
	if err != nil {
		log.Fatal(err)
	}
	lo, hi, err := average.Bounds(exactmc.Q("1e-9"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lo.FloatString(2), hi.FloatString(2))
	// Output: -0.61 0.62
}

func TestBounds_Binomial(t *testing.T) {
	q := exactmc.Q
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	coin := chain.New(testutil.Must(kernel.Flip(q("1/2")))).WithContext(ctx)
	run := chain.Run{Start: kernel.Point(2, 0), N: 4}
	average := testutil.Must(coin.Average([]*big.Rat{q("-1/3"), q("1")}, run))
	// No heads, and four heads, have probability 1/16 each.
	for alpha, expected := range map[string][]string{
		"0.12": {"-1/3", "1"}, "0.13": {"0", "2/3"}, "0.7": {"1/3", "1/3"}, "1e-9999": {"-1/3", "1"},
	} {
		lo, hi, err := average.Bounds(q(alpha))
		require.NoError(t, err)
		require.Equal(t, expected, testutil.Strings(lo, hi), alpha)
	}

	lo, hi, err := testutil.Must(coin.Average([]*big.Rat{q("2/7"), q("2/7")}, run)).Bounds(q("1e-9"))
	require.NoError(t, err)
	require.Equal(t, []string{"2/7", "2/7"}, testutil.Strings(lo, hi))

	for _, alpha := range []*big.Rat{nil, q("0"), q("1"), q("-1")} {
		_, _, err = average.Bounds(alpha)
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
	for _, unmade := range []*chain.Average{nil, {}} {
		_, _, err = unmade.Bounds(q("1/2"))
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
	cancel()
	_, _, err = average.Bounds(q("1/2"))
	require.ErrorIs(t, err, context.Canceled)
}
