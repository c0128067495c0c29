package chain

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// The eigenvalues of a product of kernels are the products of theirs. A circulant on three states has a complex pair, whose squared
// modulus is rational, so a product of circulants has a known answer, with repeated and equal-modulus eigenvalues.
func TestSubdominantModulus_ProductsOfCirculants(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		var factors []*kernel.Kernel
		var maxSquare *big.Rat
		for range rapid.IntRange(1, 2).Draw(t, "factors") {
			p := testutil.Distribution(3).Draw(t, "row")
			factors = append(factors, testutil.Must(kernel.New([][]*big.Rat{p, {p[2], p[0], p[1]}, {p[1], p[2], p[0]}})))
			square := new(big.Rat).Sub(testutil.Dot(p, p), testutil.Dot(p, []*big.Rat{p[1], p[2], p[0]}))
			if square.Cmp(newRat(1)) < 0 && (maxSquare == nil || square.Cmp(maxSquare) > 0) {
				maxSquare = square
			}
		}
		actual, err := New(testutil.Must(kernel.Product(factors...))).SubdominantModulus()
		switch {
		case maxSquare == nil:
			require.ErrorIs(t, err, exactmc.ErrUndefined)
		case maxSquare.Sign() == 0:
			requireFraction(t, maxSquare, actual, err)
		default:
			requireNear(t, newHighPrecisionFloat().Sqrt(newHighPrecisionFloat().SetRat(maxSquare)), nil, actual, err)
		}
	})
}

func TestSubdominantModulus_KnownValues(t *testing.T) {
	for rows, expected := range map[string]string{
		"1/2 1/2 0; 0 1/2 1/2; 0 0 1":                        "1/2", // defective
		"0 1 0; 0 0 1; 0 0 1":                                "0",   // nilpotent
		"0 0 3/4 1/4; 0 0 1/4 3/4; 3/4 1/4 0 0; 1/4 3/4 0 0": "1/2", // periodic
		"0 1/4 3/4; 1/4 0 3/4; 0 0 1":                        "1/4", // a periodic transient class
		"1/10 9/10; 9/10 1/10":                               "4/5",
	} {
		actual, err := chainFromText(rows).SubdominantModulus()
		requireSameResult(t, exactmc.Q(expected), nil)(actual, err)
	}
}

// For a one-way cycle on 4 states with the jump probability p, the squared modulus is 1 - 2 p (1 - p).
func TestImpliedTimescale_SlowCycle(t *testing.T) {
	p := new(big.Rat).Inv(newPowerOfTwo(200))
	rows := testutil.Zeros(4, 4)
	for i, row := range rows {
		row[i], row[(i+1)%4] = new(big.Rat).Sub(newRat(1), p), p
	}
	square := exactmc.FromRat(testutil.Dot(rows[0], rows[0]))
	expected := testutil.Must(exactmc.FromRat(newRat(-2)).Quo(testutil.Must(square.Log())))
	actual, err := newChainFromRows(rows).ImpliedTimescale()
	requireNear(t, testutil.Must(expected.Float(200)), nil, actual, err)

	instant, err := chainFromText("0 1; 0 1").ImpliedTimescale()
	requireFraction(t, new(big.Rat), instant, err)
}

func BenchmarkSubdominantModulus(b *testing.B) {
	for _, n := range []int{10, 100, 300} {
		if n > 100 && testing.Short() {
			break
		}
		r, rows := rand.New(rand.NewPCG(1, 2)), make(kernel.FloatRows, n)
		for i := range n * n {
			rows[i/n] = append(rows[i/n], r.Float64())
		}
		k := testutil.Must(kernel.FromExactBinary(rows, kernel.Rescale))
		b.Run(fmt.Sprint(n, " dense float states"), func(b *testing.B) {
			for b.Loop() {
				testutil.Must(testutil.Must(New(k).SubdominantModulus()).Float64())
			}
		})
	}
}
