package testutil

import (
	"flag"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Check runs a property test, with a fixed seed unless -rapid.seed gives another.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		require.NoError(t, seed.Set("1"))
	}
	rapid.Check(t, property)
}

// Must returns v, and panics on an error.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Strings writes each entry as it is held, so that a fraction not in lowest terms compares as different.
func Strings(v ...*big.Rat) []string {
	out := make([]string, len(v))
	for i, q := range v {
		out[i] = q.RatString()
	}
	return out
}

// Rows draws a stochastic matrix of up to maxStates states. It is often reducible, periodic or stiff.
func Rows(maxStates int) *rapid.Generator[[][]*big.Rat] {
	return rapid.Custom(func(t *rapid.T) [][]*big.Rat {
		n := rapid.IntRange(1, maxStates).Draw(t, "states")
		period := min(n, rapid.SampledFrom([]int{1, 1, 1, 2, 3}).Draw(t, "period"))
		maxSuccessors := rapid.SampledFrom([]int{1, 2, 3, 2 * n}).Draw(t, "maxSuccessors")
		shift := rapid.SampledFrom([]uint{0, 0, 0, 30, 90}).Draw(t, "stiffness")
		rows := Zeros(n, n)
		for i, row := range rows {
			next := (i + 1) % period
			for range rapid.IntRange(1, maxSuccessors).Draw(t, "count") {
				j := next + period*rapid.IntRange(0, (n-1-next)/period).Draw(t, "to")
				w := big.NewInt(rapid.Int64Range(1, 9).Draw(t, "weight"))
				row[j].Add(row[j], new(big.Rat).SetInt(w.Lsh(w, shift*rapid.UintMax(1).Draw(t, "heavy"))))
			}
			Normalize(row)
		}
		return rows
	})
}

// Values draws n small fractions of either sign.
func Values(n int) *rapid.Generator[[]*big.Rat] {
	return rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *big.Rat {
		return big.NewRat(rapid.Int64Range(-9, 9).Draw(t, "num"), rapid.Int64Range(1, 4).Draw(t, "den"))
	}), n, n)
}

// Distribution draws a distribution on n states, often with zeros.
func Distribution(n int) *rapid.Generator[[]*big.Rat] {
	return rapid.Custom(func(t *rapid.T) []*big.Rat {
		distribution := Zeros(1, n)[0]
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, n-1), 1, 2*n).Draw(t, "support") {
			distribution[i].Add(distribution[i], big.NewRat(1, 1))
		}
		return Normalize(distribution)
	})
}
