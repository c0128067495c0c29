package exactmc_test

import (
	"fmt"
	"math"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/chain/chaintest"
	"github.com/exactmc/exactmc/internal/testutil"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/kernelio"
	"github.com/exactmc/exactmc/kernel/models"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

// callWithZeroValues calls f with zero arguments, and again with its integers at each extreme. Only a call with
// no error result may panic, and of those only one that takes arguments.
func callWithZeroValues(t *testing.T, name string, f reflect.Value) {
	kind := f.Type()
	if n := kind.NumOut(); kind.NumIn() > 0 && (n == 0 || kind.Out(n-1) != reflect.TypeFor[error]()) {
		return
	}
	for _, integer := range []int64{0, -1, math.MinInt64, math.MaxInt64} {
		args := make([]reflect.Value, kind.NumIn())
		for i := range args {
			switch args[i] = reflect.New(kind.In(i)).Elem(); {
			case args[i].CanInt():
				args[i].SetInt(integer >> (64 - args[i].Type().Bits()))
			case args[i].CanUint():
				args[i].SetUint(uint64(integer))
			}
		}
		call := f.Call
		if kind.IsVariadic() {
			call = f.CallSlice
		}
		assert.NotPanics(t, func() { call(args) }, "%s with integers at %d", name, integer)
	}
}

func TestAPI_NoPanicOnNilZeroOrExtremeArguments(t *testing.T) {
	k, f, one := testutil.Must(kernel.Flip(exactmc.Q("1/3"))), exactmc.Vec("0 1"), exactmc.Mat("1")
	c := chain.New(k)
	p := testutil.Must(posterior.Linear{PriorMean: one[0], PriorCov: one, Forward: one, NoiseCov: one}.Condition(one[0]))
	for _, value := range []any{
		exactmc.Real{}, exactmc.Pi(), k, kernel.Maker{}, kernel.FloatRows{}, new(kernel.Space[int]),
		kernelio.Model{}, kernelio.Repair{}, kernelio.Format(-1), models.Ising{},
		c, testutil.Must(c.Hit(1)), testutil.Must(c.Autocovariances(f)), testutil.Must(c.Average(f, chain.Run{Start: f, N: 5})),
		chain.Formula{}, chain.DriftError{}, chain.FlowError{},
		chaintest.Fixture{}, chaintest.Scores{{}}, chaintest.Summary{},
		p, posterior.Normal{}, posterior.Discrete{}, posterior.Truncated{}, posterior.Functional{},
		posterior.Grid{}, posterior.Linear{}, posterior.Scalar{},
		ledger.Computation{}, ledger.Stage(-1),
		testutil.Must(ledger.New(ledger.Computation{F: posterior.AtMost(f[0]), Target: posterior.Normal{}, Model: posterior.Normal{}})),
	} {
		v := reflect.ValueOf(value)
		receivers := []reflect.Value{v, reflect.New(v.Type())}
		if v.Kind() == reflect.Pointer {
			receivers = []reflect.Value{v, reflect.New(v.Type().Elem()), reflect.Zero(v.Type())}
		}
		for at, receiver := range receivers {
			for m := range receiver.NumMethod() {
				callWithZeroValues(t, fmt.Sprintf("%T.%s on receiver %d", value, receiver.Type().Method(m).Name, at), receiver.Method(m))
			}
		}
	}
	for _, function := range []any{
		exactmc.ParseRat, exactmc.EqualRat, exactmc.EqualVec, exactmc.EqualMat, exactmc.WithinUlps,
		kernel.New, kernel.NewSparse, kernel.Flip, kernel.FromCounts, kernel.FromWeights, kernel.Explore[int], kernel.ExploreContext[int],
		kernelio.Read, kernelio.ReadFile, kernelio.ReadLabels, kernelio.ReadRewards, kernelio.Write, kernelio.WriteFile,
		models.TwoState, models.Cycle, models.BirthDeath, models.Ehrenfest, models.GamblersRuin, models.CouponCollector, models.Riffle,
		models.IsingRing, models.IsingGrid, chain.NewGeometricSum,
		chaintest.Extract[int], chaintest.Preserves[int], chaintest.Targets[int], chaintest.Follows[int], chaintest.Runs[int],
		chaintest.Averages, chaintest.Normal, chaintest.Estimates,
		posterior.PhiInv, posterior.NewNormal, posterior.NewDiscrete, ledger.New,
	} {
		v := reflect.ValueOf(function)
		callWithZeroValues(t, strings.TrimPrefix(runtime.FuncForPC(v.Pointer()).Name(), "github.com/exactmc/exactmc/"), v)
	}
}
