package limb_test

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc/internal/arith/limb"
	"github.com/exactmc/exactmc/internal/testutil"
)

func drawInt128(t *rapid.T) (limb.Int128, *big.Int) {
	x := limb.Int128{Hi: rapid.Uint64().Draw(t, "hi"), Lo: rapid.Uint64().Draw(t, "lo")}
	z := big.NewInt(int64(x.Hi))
	return x, z.Lsh(z, 64).Add(z, new(big.Int).SetUint64(x.Lo))
}

func TestInt128_MatchesBigInt(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		x, xBig := drawInt128(t)
		y, yBig := drawInt128(t)
		require.Zero(t, xBig.Cmp(x.Int(new(big.Int))))
		require.Equal(t, x, limb.FromInt(xBig))
		require.Equal(t, limb.FromInt(new(big.Int).Add(xBig, yBig)), x.Add(y))
		require.Equal(t, limb.FromInt(new(big.Int).Sub(xBig, yBig)), x.Sub(y))

		product := new(big.Int).Mul(new(big.Int).SetUint64(y.Hi), new(big.Int).SetUint64(y.Lo))
		require.Equal(t, limb.FromInt(new(big.Int).Add(xBig, product)), x.AddProduct(y.Hi, y.Lo))
		require.Equal(t, limb.FromInt(new(big.Int).Sub(xBig, product)), x.SubProduct(y.Hi, y.Lo))
		product.Mul(big.NewInt(int64(y.Hi)), big.NewInt(int64(y.Lo)))
		require.Equal(t, limb.FromInt(product.Add(xBig, product)), x.AddSignedProduct(int64(y.Hi), int64(y.Lo)))

		product.Mod(yBig, new(big.Int).Lsh(big.NewInt(1), 128)).Mul(product, xBig).Rsh(product, 128)
		deficit := limb.FromInt(product).Sub(x.MulHighUnsigned(y))
		require.True(t, deficit.Hi == 0 && deficit.Lo <= 2, deficit)
		require.Equal(t, uint64(1), limb.InvertOdd(x.Lo|1)*(x.Lo|1))
	})
}

func TestSplit_RoundTrip(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		x := new(big.Int).SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 120).Draw(t, "bytes"))
		shift := rapid.UintRange(0, limb.Bits-1).Draw(t, "shift")
		expected := new(big.Int).Lsh(x, shift)
		limbs := make([]uint64, limb.Count(expected.BitLen()))
		limb.Split(limbs, x, shift)
		require.Zero(t, expected.Cmp(limb.Join(new(big.Int), limbs)))

		limb.Negate(limbs)
		expected.Neg(expected).Mod(expected, new(big.Int).Lsh(big.NewInt(1), uint(limb.Bits*len(limbs))))
		require.Zero(t, expected.Cmp(limb.Join(new(big.Int), limbs)))
	})
}

func TestNewInts_GrowthDoesNotOverwriteNeighbors(t *testing.T) {
	numbers := limb.NewInts(2, 1)
	numbers[1].SetInt64(7)
	numbers[0].Lsh(big.NewInt(1), 200)
	require.Equal(t, int64(7), numbers[1].Int64())
}

func TestAccumulate_MatchesBigInt(t *testing.T) {
	testutil.RunOnEachInstructionSet(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, terms := range []int{1, 3, 4, 7, limb.MaxTerms} {
			a, b := make([]uint64, terms), make([]uint64, terms*limb.PanelWidth)
			for _, words := range [][]uint64{a, b} {
				for i := range words {
					words[i] = min(r.Uint64N(2*limb.Mask), limb.Mask)
				}
			}
			var sums limb.Sums
			limb.Accumulate(&sums, a, b, 0, limb.PanelWidth, limb.PanelWidth)
			for j := range limb.PanelWidth {
				expected := new(big.Int)
				for k, x := range a {
					expected.Add(expected, new(big.Int).Mul(big.NewInt(int64(x)), big.NewInt(int64(b[k*limb.PanelWidth+j]))))
				}
				require.Equal(t, limb.FromInt(expected), limb.Int128{Lo: sums.Lo[j]}.AddProduct(sums.Hi[j], 1<<limb.Bits))
			}
		}
	})
}

func TestAddRealProduct_ExactOnIntegers(t *testing.T) {
	checkProduct(t, limb.AddRealProduct, func(r *rand.Rand) float64 { return float64(r.IntN(7) - 3) })
}

func TestAddComplexProduct_ExactOnIntegers(t *testing.T) {
	checkProduct(t, limb.AddComplexProduct, func(r *rand.Rand) complex128 { return complex(float64(r.IntN(5)-2), float64(r.IntN(2))) })
}

func checkProduct[T float64 | complex128](t *testing.T, addProduct func(c, a, b []T, n int), draw func(*rand.Rand) T) {
	testutil.RunOnEachInstructionSet(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for _, n := range []int{1, 8, 15, 16, 37} {
			a, b, guarded := make([]T, n*n), make([]T, n*n), make([]T, n*n+2)
			for i := range a {
				a[i], b[i], guarded[i+1] = draw(r), draw(r), draw(r)
			}
			expected := slices.Clone(guarded)
			for i := range a {
				for k := range n {
					expected[i+1] += a[i/n*n+k] * b[k*n+i%n]
				}
			}
			addProduct(guarded[1:n*n+1], a, b, n)
			require.Equal(t, expected, guarded)
		}
	})
}
