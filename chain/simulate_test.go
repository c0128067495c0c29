package chain_test

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

// This is the algorithm in the manual, which seeded paths must follow in every release.
func TestSimulate_InverseCDFOfChaCha8(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows, seed := testutil.Rows(6).Draw(t, "rows"), rapid.Uint64().Draw(t, "seed")
		distribution := testutil.Distribution(len(rows)).Draw(t, "start")
		var key [32]byte
		binary.LittleEndian.PutUint64(key[:], seed)
		words := rand.NewChaCha8(key)
		path := testutil.Must(newChainFromRows(rows).Simulate(distribution, 30, seed))
		require.Len(t, path, 31)
		for _, state := range path {
			u, expected := new(big.Rat).SetFrac(new(big.Int).SetUint64(words.Uint64()), new(big.Int).Lsh(big.NewInt(1), 64)), 0
			for u.Sub(u, distribution[expected]).Sign() >= 0 {
				expected++
			}
			require.Equal(t, expected, state)
			distribution = rows[state]
		}
	})
}

func TestSimulate_InvalidInput(t *testing.T) {
	c := chain.New(newUniformWalk(2))
	_, err := c.Simulate(kernel.Point(2, 0), -1, 0)
	require.ErrorIs(t, err, exactmc.ErrInvalid)
	_, err = c.Simulate(exactmc.Vec("1 1"), 1, 0)
	require.ErrorIs(t, err, exactmc.ErrInvalid)
	_, err = c.Simulate(kernel.Point(2, 0), math.MaxInt, 0)
	require.ErrorIs(t, err, exactmc.ErrTooLarge)
}

func BenchmarkSimulate(b *testing.B) {
	c := chain.New(newRandomCounts(100))
	b.ResetTimer()
	testutil.Must(c.Simulate(kernel.Point(100, 0), b.N, 1))
}
