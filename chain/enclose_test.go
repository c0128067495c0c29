package chain

import (
	"context"
	"errors"
	"flag"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
)

var enclosedChainCount = flag.Int("enclosed-chains", 200, "how many random chains to enclose and to solve exactly")

// requireSameResult requires that an enclosed result has the error kind of the exact one, or tight bounds and the rounding of its value.
func requireSameResult(t require.TestingT, expected *big.Rat, expectedErr error) func(exactmc.Real, error) {
	return func(actual exactmc.Real, err error) {
		if expectedErr != nil {
			require.ErrorIs(t, err, errors.Unwrap(expectedErr))
			return
		}
		require.NoError(t, err)
		rounded, _ := expected.Float64()
		require.Equal(t, rounded, testutil.Must(actual.Float64()))
		const bits = 120
		lo, hi, err := actual.Enclose(bits)
		require.NoError(t, err)
		lower, _ := lo.Rat(nil)
		upper, _ := hi.Rat(nil)
		require.True(t, lower.Cmp(expected) <= 0 && expected.Cmp(upper) <= 0, "%v is outside [%g, %g]", actual, lo, hi)
		width := upper.Sub(upper, lower)
		require.LessOrEqual(t, width.Mul(width, newPowerOfTwo(bits)).Cmp(new(big.Rat).Abs(expected)), 0)
	}
}

func newPowerOfTwo(exponent int) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), uint(exponent)))
}

// newRandomKernel returns a kernel that is often reducible or periodic. Half are stiff, with weights that differ by up to 2^1200.
func newRandomKernel(r *rand.Rand) *kernel.Kernel {
	choose := func(values ...int) int { return values[r.IntN(len(values))] }
	n := 1 + r.IntN(choose(4, 12, 30))
	period, degree, maxShift := min(n, choose(1, 1, 1, 2, 3)), choose(1, 2, 3, 5, n), choose(0, 0, 0, 20, 70, 1200)
	rows := testutil.Zeros(n, n)
	for i, row := range rows {
		for range 1 + r.IntN(degree) {
			phase := (i + 1) % period
			weight := big.NewRat(1+r.Int64N(1<<choose(1, 4, 53)), 1)
			row[phase+period*r.IntN((n-1-phase)/period+1)] = weight.Mul(weight, newPowerOfTwo(choose(0, r.IntN(maxShift+1))))
		}
	}
	return testutil.Must(kernel.FromWeights(rows))
}

func TestEnclose_MatchesExactSolver(t *testing.T) {
	for seed := range uint64(*enclosedChainCount) {
		r := rand.New(rand.NewPCG(seed, 1))
		k := newRandomKernel(r)
		n, exact, enclosed := k.Len(), New(k), New(k)
		f, start, target := make([]*big.Rat, n), kernel.Point(n, r.IntN(n)), r.Perm(n)[:1+r.IntN(min(n, 3))]
		for i := range f {
			f[i] = big.NewRat(r.Int64N(7)-3, 1+r.Int64N(3))
		}
		check := func(expected *big.Rat, err error) func(exactmc.Real, error) {
			return requireSameResult(t, expected, err)
		}
		check(exact.AsymptoticVariance(f))(enclosed.EncloseAsymptoticVariance(f))
		check(exact.Tau(f))(enclosed.EncloseTau(f))
		check(exact.ESS(f, 1000))(enclosed.EncloseESS(f, 1000))
		_, expectedErr := exact.Stationary()
		pi, err := enclosed.EncloseStationary()
		require.Equal(t, expectedErr, err)
		expectedLimit, limit := testutil.Must(exact.Limit(start)), testutil.Must(enclosed.EncloseLimit(start))
		exactHitting, hitting := testutil.Must(exact.Hit(target...)), testutil.Must(enclosed.Hit(target...))
		for i := range n {
			if pi != nil {
				check(expectedLimit[i], nil)(pi[i], nil)
			}
			check(expectedLimit[i], nil)(limit[i], nil)
			check(exactHitting.Probability(i))(hitting.EncloseProbability(i))
			check(exactHitting.MeanTime(i))(hitting.EncloseMeanTime(i))
			check(exactHitting.Reward(i, f))(hitting.EncloseReward(i, f))
		}
	}
}

func TestEnclose_ZerosAndFractions(t *testing.T) {
	symmetric := testutil.Must(chainFromText("1 0 0 0; 1/3 0 2/3 0; 0 1/2 0 1/2; 0 0 0 1").Hit(0, 3))
	reward, err := symmetric.EncloseReward(1, exactmc.Vec("0 2 -3 0"))
	requireSameResult(t, new(big.Rat), nil)(reward, err)
	time, err := symmetric.EncloseMeanTime(1)
	requireFraction(t, big.NewRat(5, 2), time, err)

	// f is a difference of potentials along every transition, so its sums are bounded.
	telescoping := chainFromText("1/2 1/2 0 0; 0 0 1/2 1/2; 1/2 1/2 0 0; 0 0 1/2 1/2")
	requireSameResult(t, new(big.Rat), nil)(telescoping.EncloseTau(exactmc.Vec("0 1 -1 0")))
	_, err = telescoping.EncloseESS(exactmc.Vec("0 1 -1 0"), 10)
	require.ErrorIs(t, err, exactmc.ErrUndefined)
}

func TestEnclose_InvalidInput(t *testing.T) {
	c, f := chainFromText("1/2 1/2; 1/3 2/3"), exactmc.Vec("0 1")
	hitting := testutil.Must(c.Hit(1))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, test := range []struct{ expected, actual error }{
		{exactmc.ErrInvalid, getError((*Chain)(nil).EncloseStationary())},
		{exactmc.ErrInvalid, getError(c.EncloseLimit(exactmc.Vec("1 1")))},
		{exactmc.ErrInvalid, getError(c.EncloseTau(nil))},
		{exactmc.ErrInvalid, getError(c.EncloseESS(f, 0))},
		{exactmc.ErrInvalid, getError(hitting.EncloseMeanTime(2))},
		{exactmc.ErrInvalid, getError(hitting.EncloseReward(0, []*big.Rat{nil, nil}))},
		{context.Canceled, getError(c.WithContext(ended).EncloseAsymptoticVariance(f))},
		{context.Canceled, getError(hitting.WithContext(ended).EncloseProbability(0))},
	} {
		require.ErrorIs(t, test.actual, test.expected)
	}
}

func getError[T any](_ T, err error) error { return err }

func TestEncloseTau_OutlivesItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	tau, err := chainFromText("99/100 1/100; 1/100 99/100").WithContext(ctx).EncloseTau(exactmc.Vec("-1 1"))
	cancel()
	requireFraction(t, big.NewRat(99, 1), tau, err)
}

func TestAdviseEnclosure_NamesMethodOnlyForErrTooLarge(t *testing.T) {
	tooLarge, invalid := errs.TooLarge("size"), errs.Invalid("input")
	adviseEnclosure(&tooLarge, "EncloseTau")
	adviseEnclosure(&invalid, "EncloseTau")
	require.ErrorIs(t, tooLarge, exactmc.ErrTooLarge)
	require.ErrorContains(t, tooLarge, "EncloseTau")
	require.NotContains(t, invalid.Error(), "EncloseTau")
}
