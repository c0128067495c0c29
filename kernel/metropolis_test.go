package kernel_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// computeReferenceAcceptReject is the textbook construction in big.Rat.
func computeReferenceAcceptReject(w []*big.Rat, q [][]*big.Rat, accept func(ratio *big.Rat) *big.Rat) [][]*big.Rat {
	rows := testutil.Identity(len(q))
	for i, row := range rows {
		for j := range row {
			if i == j {
				continue
			}
			row[j].Set(q[i][j])
			if flow := new(big.Rat).Mul(w[i], q[i][j]); flow.Sign() != 0 {
				back := new(big.Rat).Mul(w[j], q[j][i])
				row[j].Mul(row[j], accept(back.Quo(back, flow)))
			}
			row[i].Sub(row[i], row[j])
		}
	}
	return rows
}

func atMostOne(r *big.Rat) *big.Rat {
	if one := big.NewRat(1, 1); r.Cmp(one) > 0 {
		return one
	}
	return r
}

func TestMetropolis_VariantsMatchDefinitions(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		q := testutil.Rows(6).Draw(t, "proposal")
		w := generateWeights(len(q)).Draw(t, "weights")
		proposal := testutil.Must(kernel.New(q))

		expected := computeReferenceAcceptReject(w, q, atMostOne)
		k, err := kernel.Metropolis(w, proposal)
		requireRows(t, expected, k, err)
		require.Equal(t, testutil.Strings(w...), testutil.Strings(testutil.MulVec(testutil.Transpose(expected), w)...))

		expected = computeReferenceAcceptReject(w, q, func(r *big.Rat) *big.Rat { return r.Quo(r, new(big.Rat).Add(r, big.NewRat(1, 1))) })
		k, err = kernel.Barker(w, proposal)
		requireRows(t, expected, k, err)
		require.Equal(t, testutil.Strings(w...), testutil.Strings(testutil.MulVec(testutil.Transpose(expected), w)...))

		k, err = kernel.RoundedMetropolis(w, proposal, 53)
		requireRows(t, computeReferenceAcceptReject(w, q, func(r *big.Rat) *big.Rat {
			nearest, _ := atMostOne(r).Float64()
			return r.SetFloat64(nearest)
		}), k, err)
	})
}

func TestRoundedMetropolis_TiesToEvenWithoutUnderflow(t *testing.T) {
	swap := literal("0 1; 1 0")
	for ratio, expected := range map[string]string{"5/8": "1/2", "7/8": "1", "2/3": "3/4"} {
		k := testutil.Must(kernel.RoundedMetropolis(exactmc.Vec("1 "+ratio), swap, 2))
		require.Equal(t, expected, k.At(0, 1).RatString())
	}
	k := testutil.Must(kernel.RoundedMetropolis(exactmc.Vec("1 1e-1000"), swap, 53))
	relative, _ := new(big.Rat).Mul(k.At(0, 1), exactmc.Q("1e1000")).Float64()
	require.InDelta(t, 1, relative, 3e-16)
}

func TestMetropolis_InvalidInput(t *testing.T) {
	swap := literal("0 1; 1 0")
	for _, weights := range [][]*big.Rat{nil, exactmc.Vec("1"), exactmc.Vec("0 0"), exactmc.Vec("1 -1"), {nil, nil}} {
		_, err := kernel.Metropolis(weights, swap)
		require.ErrorIs(t, err, exactmc.ErrInvalid)
	}
	_, err := kernel.Barker(exactmc.Vec("1 1"), nil)
	require.ErrorIs(t, err, exactmc.ErrInvalid)
	_, err = kernel.RoundedMetropolis(exactmc.Vec("1 1"), swap, 0)
	require.ErrorIs(t, err, exactmc.ErrInvalid)
	_, err = kernel.RoundedMetropolis(exactmc.Vec("1 1"), swap, 1<<31)
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
}
