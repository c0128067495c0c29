package chain_test

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/models"
)

// drawReversibleRows draws the walk on a connected graph whose weights are often equal, and often far apart.
func drawReversibleRows(maxStates int) *rapid.Generator[[][]*big.Rat] {
	return rapid.Custom(func(t *rapid.T) [][]*big.Rat {
		n := rapid.IntRange(2, maxStates).Draw(t, "states")
		weights := rapid.SampledFrom([][]string{{"1"}, {"1", "2", "7"}, {"1", "1e-25"}, {"1", "3", "1e-12", "1e-70"}}).Draw(t, "weights")
		rows := testutil.Zeros(n, n)
		for k := range n - 1 + rapid.IntRange(0, 2*n).Draw(t, "extra") {
			i := min(k+1, n-1)
			if k >= n-1 {
				i = rapid.IntRange(0, n-1).Draw(t, "from")
			}
			j := rapid.IntRange(0, min(k, i)).Draw(t, "to")
			rows[i][j].Set(exactmc.Q(rapid.SampledFrom(weights).Draw(t, "weight")))
			rows[j][i].Set(rows[i][j])
		}
		for _, row := range rows {
			testutil.Normalize(row)
		}
		return rows
	})
}

// countEigenvaluesAbove counts those of a matrix with real eigenvalues, by Descartes's rule of signs,
// which is exact for such a polynomial. The coefficients come from Faddeev and LeVerrier's recurrence.
func countEigenvaluesAbove(rows [][]*big.Rat, x *big.Rat) int {
	n := len(rows)
	a, m := testutil.AddScaled(rows, new(big.Rat).Neg(x), testutil.Identity(n)), testutil.Identity(n)
	changes, sign := 0, 1
	for k := 1; k <= n; k++ {
		m = testutil.Mul(a, m)
		coefficient := new(big.Rat)
		for i := range m {
			coefficient.Add(coefficient, m[i][i])
		}
		if coefficient.Mul(coefficient, big.NewRat(-1, int64(k))).Sign() == -sign {
			changes, sign = changes+1, -sign
		}
		m = testutil.AddScaled(m, coefficient, testutil.Identity(n))
	}
	return changes
}

// requireGap checks that 1 - gap is the second eigenvalue of rows, where power is applied to the bounds first.
func requireGap(t require.TestingT, rows [][]*big.Rat, gap exactmc.Real, bits uint, power func(*big.Rat) *big.Rat) {
	lo, hi, err := gap.Enclose(bits)
	require.NoError(t, err)
	eigenvalue := func(bound *big.Float, nudge int) *big.Rat {
		q, _ := bound.Rat(nil)
		step, _ := new(big.Float).SetMantExp(bound, -int(bits)).Rat(nil)
		q.Add(q, step.Mul(step, big.NewRat(int64(nudge), 1)))
		return power(q.Sub(big.NewRat(1, 1), q))
	}
	require.Equal(t, 1, countEigenvaluesAbove(rows, eigenvalue(lo, 0)), "the lower bound is too high")
	require.Greater(t, countEigenvaluesAbove(rows, eigenvalue(hi, 1)), 1, "the upper bound is too low")
}

func TestSpectralGap_BracketsSecondEigenvalue(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := drawReversibleRows(6).Draw(t, "rows")
		gap, err := chain.New(testutil.Must(kernel.New(rows))).SpectralGap()
		require.NoError(t, err)
		requireGap(t, rows, gap, rapid.SampledFrom([]uint{60, 400}).Draw(t, "bits"), func(q *big.Rat) *big.Rat { return q })
	})
}

func TestRelaxationTime_NegativeEigenvalues(t *testing.T) {
	testutil.Check(t, func(t *rapid.T) {
		rows := drawReversibleRows(5).Draw(t, "rows")
		c, square := chain.New(testutil.Must(kernel.New(rows))), testutil.Mul(rows, rows)
		relaxation, err := c.RelaxationTime()
		if testutil.Must(c.Classes())[0].Period == 2 {
			require.ErrorIs(t, err, exactmc.ErrInfinite)
			return
		}
		require.NoError(t, err)
		gap := testutil.Must(relaxation.Pow(-1))
		requireGap(t, square, gap, 100, func(q *big.Rat) *big.Rat { return q.Mul(q, new(big.Rat).Abs(q)) })
	})
}

func newUniformWalk(n int) *kernel.Kernel {
	return testutil.Must(kernel.FromCounts(slices.Repeat([][]int{slices.Repeat([]int{1}, n)}, n)))
}

// newRandomReversible is the walk on a complete graph with weights from 1 to 100.
func newRandomReversible(n int) *kernel.Kernel {
	r, counts := rand.New(rand.NewPCG(3, uint64(n))), make([][]int, n)
	for i := range counts {
		counts[i] = make([]int, n)
		for j := range i + 1 {
			counts[i][j] = 1 + r.IntN(100)
			counts[j][i] = counts[i][j]
		}
	}
	return testutil.Must(kernel.FromCounts(counts))
}

func TestSpectralGap_ClosedForm(t *testing.T) {
	q, half := exactmc.Q, exactmc.Q("1/2")
	surd := func(a, b, root string) exactmc.Real {
		return exactmc.FromRat(q(a)).Add(exactmc.FromRat(q(b)).Mul(testutil.Must(exactmc.FromRat(q(root)).Sqrt())))
	}
	rat := func(a string) exactmc.Real { return exactmc.FromRat(q(a)) }
	cycle := func(n int) *kernel.Kernel { return testutil.Must(models.Cycle(n, half, half)) }
	bit := testutil.Must(kernel.Flip(q("1/10")))
	for name, expected := range map[string]struct {
		k   *kernel.Kernel
		gap exactmc.Real
	}{
		"swap":          {testutil.Must(kernel.Flip(q("1"))), rat("2")},
		"triangle":      {cycle(3), rat("3/2")},
		"square":        {cycle(4), rat("1")},
		"pentagon":      {cycle(5), surd("5/4", "-1/4", "5")},
		"octagon":       {cycle(8), surd("1", "-1/2", "2")},
		"dodecagon":     {cycle(12), surd("1", "-1/2", "3")},
		"urn":           {testutil.Must(models.Ehrenfest(300)), rat("1/150")},
		"independent":   {newUniformWalk(80), rat("1")},
		"six bits":      {testutil.Must(kernel.Product(bit, bit, bit, bit, bit, bit)), rat("1/5")},
		"Ising ring":    {testutil.Must(models.IsingRing(7, q("3")).Glauber()), rat("1/35")},
		"large ring":    {testutil.Must(models.IsingRing(9, q("2")).Glauber()), rat("2/45")},
		"nearly broken": {testutil.Must(kernel.Product(testutil.Must(kernel.Flip(q("1e-400"))), bit, bit)), rat("2e-400")},
		"long eigenvector": {testutil.Must(kernel.Lazy(testutil.Must(kernel.Gibbs(exactmc.Vec("1e20 3 7e11 1"), []int{4},
			kernel.RandomScan)), q("1/3"))), rat("2/3")},
		"slow pair": {testutil.Must(kernel.Product(testutil.Must(models.TwoState(q("1e-30"), q("1/7001"))),
			newRandomReversible(4))), rat("1e-30").Add(rat("1/7001"))},
	} {
		gap, err := chain.New(expected.k).SpectralGap()
		require.NoError(t, err, name)
		require.Equal(t, expected.gap.String(), gap.String(), name)
	}
}

// Two eigenvalues agree to far more bits than the first bounds have, and only the larger gap is a fraction of small bit length.
func TestSpectralGap_RejectsNearbyFraction(t *testing.T) {
	expected := new(big.Rat).Sub(exactmc.Q("1/4"), exactmc.Q("2e-6000"))
	slower := testutil.Must(kernel.Flip(new(big.Rat).Quo(expected, exactmc.Q("2"))))
	gap := testutil.Must(chain.New(testutil.Must(kernel.Product(testutil.Must(kernel.Flip(exactmc.Q("1/8"))), slower))).SpectralGap())
	lo, hi, err := gap.Enclose(21000)
	require.NoError(t, err)
	low, _ := lo.Rat(nil)
	high, _ := hi.Rat(nil)
	require.True(t, low.Cmp(expected) <= 0 && expected.Cmp(high) <= 0)
}

func TestSpectralGap_LargeCycles(t *testing.T) {
	for _, n := range []int{7, 100, 3001} {
		gap := testutil.Must(chain.New(testutil.Must(models.Cycle(n, exactmc.Q("1/2"), exactmc.Q("1/2")))).SpectralGap())
		require.InEpsilon(t, 2*math.Pow(math.Sin(math.Pi/float64(n)), 2), testutil.Must(gap.Float64()), 2e-15)
	}
}

// Independent coordinates have the gap of the slowest, so a large dense factorization meets a small one.
func TestSpectralGap_ProductChain(t *testing.T) {
	for _, hold := range []string{"1/2", "0.9999999999999999999999999999999999999999"} {
		slow := testutil.Must(kernel.Lazy(newRandomReversible(9), exactmc.Q(hold)))
		whole := testutil.Must(chain.New(testutil.Must(kernel.Product(slow, newRandomReversible(11)))).SpectralGap())
		require.Equal(t, testutil.Must(testutil.Must(chain.New(slow).SpectralGap()).Text('e', 70)), testutil.Must(whole.Text('e', 70)))
	}
}

// Each request starts from the last one's bracket. On the ring the eigenvalue is double, and then nearly so.
func TestSpectralGap_IncrementalRefinement(t *testing.T) {
	for _, nudge := range []string{"0", "1e-60"} {
		rows := testutil.Zeros(7, 7)
		for i, row := range rows {
			row[(i+1)%7].SetInt64(1)
			row[(i+6)%7].SetInt64(1)
			row[0].Add(row[0], new(big.Rat).Mul(exactmc.Q(nudge), kernel.Point(7, 0)[i]))
			testutil.Normalize(row)
		}
		gap := testutil.Must(newChainFromRows(rows).SpectralGap())
		for _, bits := range []uint{150, 500, 560} {
			requireGap(t, rows, gap, bits, func(q *big.Rat) *big.Rat { return q })
		}
	}
}

func TestSpectralGap_EqualKernelsCompareEqual(t *testing.T) {
	gap := func(k *kernel.Kernel) exactmc.Real { return testutil.Must(chain.New(k).SpectralGap()) }
	require.Zero(t, testutil.Must(gap(newRandomReversible(12)).Cmp(gap(newRandomReversible(12)))))
	// These two have the same steps, and gaps that agree to a thousand bits.
	lazier := testutil.Must(kernel.Lazy(newRandomReversible(12), exactmc.Q("1e-300")))
	laziest := testutil.Must(kernel.Lazy(newRandomReversible(12), exactmc.Q("2e-300")))
	require.Equal(t, 1, testutil.Must(gap(lazier).Cmp(gap(laziest))))
}

func TestSpectralGap_ErrorMessages(t *testing.T) {
	for rows, expected := range map[string]string{
		"1":                               "undefined: a chain on one state",
		"1 0; 0 1":                        "not unique",
		"1 0; 1/2 1/2":                    "undefined: state 1 is transient",
		"0 1 0; 0 0 1; 1 0 0":             "undefined: the chain is not reversible",
		"0 1/3 2/3; 2/3 0 1/3; 1/3 2/3 0": "undefined: the chain is not reversible",
	} {
		c := chain.New(testutil.Must(kernel.New(exactmc.Mat(rows))))
		_, err := c.SpectralGap()
		require.ErrorContains(t, err, expected)
		_, err = c.RelaxationTime()
		require.ErrorContains(t, err, expected)
	}
}

// newRandomMetropolis walks on a line toward weights from 1 to 100.
func newRandomMetropolis(n int) *kernel.Kernel {
	r, weights := rand.New(rand.NewPCG(5, uint64(n))), make([]*big.Rat, n)
	for i := range weights {
		weights[i] = big.NewRat(1+r.Int64N(100), 1)
	}
	halves := slices.Repeat([]*big.Rat{big.NewRat(1, 2)}, n-1)
	return testutil.Must(kernel.Metropolis(weights, testutil.Must(models.BirthDeath(halves, halves))))
}

func BenchmarkSpectralGap(b *testing.B) {
	q := exactmc.Q
	for _, job := range []struct {
		name  string
		sizes []int
		make  func(n int) *kernel.Kernel
	}{
		{"dense", []int{2, 10, 100, 200, 1000}, newRandomReversible},
		{"line", []int{24, 200, 100_000}, newRandomMetropolis},
		{"urn", []int{3000}, func(n int) *kernel.Kernel { return testutil.Must(models.Ehrenfest(n)) }},
		{"grid", []int{30, 100}, func(n int) *kernel.Kernel {
			line := testutil.Must(kernel.Lazy(newRandomMetropolis(n), q("1/2")))
			stay := testutil.Must(kernel.Power(line, 0))
			return testutil.Must(kernel.Mix(exactmc.Vec("1 2"),
				testutil.Must(kernel.Product(line, stay)), testutil.Must(kernel.Product(stay, line))))
		}},
		{"ising", []int{3, 5}, func(n int) *kernel.Kernel { return testutil.Must(models.IsingGrid(2, n, q("2")).Glauber()) }},
		{"cold", []int{3, 4}, func(n int) *kernel.Kernel { return testutil.Must(models.IsingGrid(2, n, q("1e30")).Glauber()) }},
		{"ring", []int{10}, func(n int) *kernel.Kernel { return testutil.Must(models.IsingRing(n, q("2")).Glauber()) }},
		{"field", []int{11, 12}, func(n int) *kernel.Kernel {
			model := models.IsingRing(n, q("2"))
			model.Field = q("5/4")
			return testutil.Must(model.Glauber())
		}},
	} {
		for _, n := range job.sizes {
			b.Run(fmt.Sprint(job.name, n), func(b *testing.B) {
				k := job.make(n)
				for b.Loop() {
					testutil.Must(testutil.Must(chain.New(k).SpectralGap()).Float64())
				}
			})
		}
	}
}
