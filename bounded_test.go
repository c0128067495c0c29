package exactmc_test

import (
	"context"
	"math"
	"math/big"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/internal/arith/ball"
	"github.com/exactmc/exactmc/internal/arith/symbolic"
	"github.com/exactmc/exactmc/internal/limit"
	"github.com/exactmc/exactmc/internal/testutil"
)

func fromInt(n int) number { return exactmc.FromRat(big.NewRat(int64(n), 1)) }

func dropValue[T any](_ T, err error) error { return err }

func encloseError(x number, bits uint) error {
	_, _, err := x.Enclose(bits)
	return err
}

// newUnprovedZero is sqrt(3 + 2 sqrt 2) - 1 - sqrt 2.
func newUnprovedZero() number { return sqrt(r("3").Add(sqrt(r("8")))).Sub(one).Sub(sqrt(two)) }

func TestReal_Errors(t *testing.T) {
	hiddenZero := phi(one).Add(phi(one.Neg())).Sub(one)
	for expected, errs := range map[error][]error{
		exactmc.ErrInvalid: {
			dropValue(one.Quo(number{})), dropValue(one.Quo(hiddenZero)), dropValue(number{}.Pow(-1)), dropValue(e.Sub(pi).Sqrt()),
			dropValue(hiddenZero.Log()), dropValue(one.Neg().Log()), dropValue(one.Float(0)),
			dropValue(one.Text('x', 1)), dropValue(one.Text('g', -1)),
		},
		exactmc.ErrTooLarge: {
			encloseError(pi, 1<<31), encloseError(pi, math.MaxUint), encloseError(r("1e30").Exp(), 64), encloseError(r("1e10").Exp(), 64),
			encloseError(r("-1e10").Exp(), 64), encloseError(phi(r("-1e30")), 64), dropValue(r("-1e10").Exp().Float(64)),
			dropValue(pi.Float(1 << 31)), dropValue(pi.Text('f', math.MaxInt)),
			dropValue(r("1e9").Exp().Text('f', 0)), dropValue(phi(r("-1e30")).Text('g', 5)),
			encloseError(log(mass(r("1e30"), r("2e30"))), 64), encloseError(quo(one, mass(r("1e30"), r("2e30"))), 64),
		},
		exactmc.ErrUndecided: {
			dropValue(newUnprovedZero().Sign()), encloseError(newUnprovedZero(), 10),
			dropValue(one.Quo(newUnprovedZero())), dropValue(newUnprovedZero().Sqrt()),
			dropValue(newUnprovedZero().Add(r("1/2")).Text('f', 0)),
		},
	} {
		for i, err := range errs {
			assert.ErrorIs(t, err, expected, "case %d", i)
		}
	}
	assert.Zero(t, testutil.Must(newUnprovedZero().Abs().Float64()))
}

func TestSign_OutsideExponentRange(t *testing.T) {
	for _, x := range []number{phi(r("-1e30")), one.Sub(phi(r("1e30"))), r("1e30").Exp(), pow(pow(lambda, 1e18), 1e18)} {
		sign, err := x.Sign()
		assert.NoError(t, err)
		assert.Equal(t, 1, sign)
	}
}

func TestReal_ManyTermsAndFactors(t *testing.T) {
	const n = 3000
	var up, down number
	product, reverse, expected, wantProduct := one, one, 0.0, 1.0
	for i := 1; i <= n; i++ {
		up, down = up.Add(phi(quo(one, fromInt(i)))), down.Add(phi(quo(one, fromInt(n+1-i))))
		expected += math.Erfc(-1/float64(i)/math.Sqrt2) / 2
		if i <= 300 {
			product, reverse = product.Mul(phi(fromInt(i))), reverse.Mul(phi(fromInt(301-i)))
			wantProduct *= math.Erfc(-float64(i)/math.Sqrt2) / 2
		}
	}
	assert.InEpsilon(t, expected, testutil.Must(up.Float64()), 1e-13)
	assert.Zero(t, testutil.Must(up.Cmp(down)))
	assert.InEpsilon(t, wantProduct, testutil.Must(product.Float64()), 1e-14)
	assert.Equal(t, testutil.Must(product.Float64()), testutil.Must(reverse.Float64()))
}

func TestReal_SharedSubformsEvaluatedOnce(t *testing.T) {
	build := func() number {
		x := pi
		for range 300 {
			x = phi(x).Mul(x.Neg().Exp()).Add(phi(x.Add(one)))
		}
		return x
	}
	expected := math.Pi
	for range 300 {
		expected = math.Erfc(-expected/math.Sqrt2)/2*math.Exp(-expected) + math.Erfc(-(expected+1)/math.Sqrt2)/2
	}
	assert.InEpsilon(t, expected, testutil.Must(build().Float64()), 1e-14)
	assert.Zero(t, testutil.Must(build().Cmp(build())))
	assert.Contains(t, build().String(), "...")
}

func TestMul_RepeatedSquaringIsNotExpanded(t *testing.T) {
	x, y := r("1.000000000000000000000000000001"), one.Add(sqrt(two).Mul(r("1e-30")))
	for range 100 {
		x, y = x.Mul(x), y.Mul(y)
	}
	assert.InEpsilon(t, math.Exp(0x1p100/1e30), testutil.Must(x.Float64()), 1e-14)
	assert.InEpsilon(t, math.Exp(0x1p100/1e30*math.Sqrt2), testutil.Must(y.Float64()), 1e-14)
	_, ok := x.Rat()
	assert.False(t, ok)
	for range 100 {
		y = sqrt(y)
	}
	assert.InEpsilon(t, math.Sqrt2*1e-30, testutil.Must(y.Sub(one).Float64()), 1e-14)
}

func TestEnclose_RejectsNestingAboveLimit(t *testing.T) {
	x := one
	for range limit.Nesting {
		x = phi(x)
	}
	assert.InDelta(t, 0.7832, testutil.Must(x.Float64()), 1e-4)
	assert.ErrorIs(t, dropValue(phi(x).Exp().Mul(e).Float64()), exactmc.ErrTooLarge)
}

func TestRat_BitLengthLimit(t *testing.T) {
	q, ok := r("499/100").Mul(one.Sub(pow(lambda, 58000))).Rat()
	require.True(t, ok)
	assert.Greater(t, q.Num().BitLen()+q.Denom().BitLen(), 1_000_000)
	_, ok = pow(lambda, 1e9).Rat()
	assert.False(t, ok)

	huge := new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(-3), 2*limit.RationalBits))
	q, ok = exactmc.FromRat(huge).Rat()
	require.True(t, ok)
	assert.NoError(t, exactmc.EqualRat(huge, q))
}

func TestWithContext_NotInherited(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	calls := 0
	x := number(symbolic.Opaque("x", func(context.Context, uint) (ball.Ball, error) {
		if calls++; calls == 1 {
			cancel()
			return ball.Unbounded(), nil
		}
		return ball.FromInt64(3), nil
	}))
	stopped := x.WithContext(ctx)
	assert.ErrorIs(t, encloseError(stopped, 64), context.Canceled)
	assert.ErrorIs(t, dropValue(stopped.Cmp(pi)), context.Canceled)
	assert.ErrorIs(t, dropValue(phi(pi).WithContext(ctx).Text('f', 100_000)), context.Canceled)
	assert.Equal(t, 4.0, testutil.Must(stopped.Add(one).Float64()))
	assert.Equal(t, 3.0, testutil.Must(x.Abs().Float64()))
	assert.Equal(t, 2, calls)
}

func TestReal_ConcurrentUse(t *testing.T) {
	x := log(phi(sqrt(two).Add(pi).Neg())).Add(phiInv("1/3").Exp())
	texts := make([]string, 8)
	var running sync.WaitGroup
	for i := range texts {
		running.Go(func() {
			assert.Zero(t, testutil.Must(x.Mul(x.Add(one)).Cmp(x.Mul(x).Add(x))))
			texts[i] = testutil.Must(x.Text('f', 100*(i+1)))
		})
	}
	running.Wait()
	for _, text := range texts {
		assert.True(t, strings.HasPrefix(texts[7], text[:len(text)-5]))
	}
}

func TestPow_LargeOddExponentPreservesSign(t *testing.T) {
	x := pow(lambda, 1e9).Sub(one)
	for range 5 {
		x = pow(x, 1e18+1)
	}
	assert.Equal(t, -1.0, testutil.Must(x.Float64()))
}

func TestEnclose_WidthAtMinimumAccuracy(t *testing.T) {
	const bits = 100
	for deficit := range int64(24) {
		lo, hi, err := number(symbolic.Opaque("x", func(_ context.Context, prec uint) (ball.Ball, error) {
			return ball.FromInt64(1).AddError(ball.FromInt64(255).Scale(deficit - int64(prec) - 8)), nil
		})).Enclose(bits)
		require.NoError(t, err)
		assert.LessOrEqual(t, hi.Sub(hi, lo).Cmp(big.NewFloat(0x1p-100)), 0)
	}
}

func TestPow_LargeExponents(t *testing.T) {
	q, _ := pow(two, -30_000).Rat()
	x := exactmc.FromRat(q).Mul(log(r("3")))
	assert.Equal(t, testutil.Must(x.Text('e', 20)), testutil.Must(x.Exp().Sub(one).Text('e', 20)))
	assert.Less(t, len(encloseError(r("1e10000").Mul(log(two)).Exp(), 64).Error()), 200)
}
