package chaintest

import (
	"context"
	"encoding/json"
	"io"
	"math/big"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/kernel"
)

// A Fixture is a stationary time series whose autocorrelation time is known exactly: a chain with a unique stationary
// distribution and a value for each state, or else an Autoregression.
type Fixture struct {
	Name   string
	Kernel *kernel.Kernel
	Values []*big.Rat

	Autoregression *Autoregression // a continuous series, instead of Kernel and Values
}

// Fixtures returns series that are difficult for estimators of tau, and one independent series. They never change.
//
//	name            tau        process
//	independent     1          uniform draws from 1..6
//	slow            99         a sign that flips with probability 1/100
//	antithetic      1/9        a sign that flips with probability 9/10
//	non-reversible  1/9        a triangle wave on a cycle of 20, which advances with probability 9/10
//	two-scale       205/4      three times a sign that flips with probability 2/5, plus one that does with 1/500
//	periodic        undefined  the position of a random walk on a cycle of 4
//	constant        undefined  1
func Fixtures() []Fixture {
	flip := func(num, den int64) func(i, j int64) *big.Rat {
		return func(i, j int64) *big.Rat {
			if i == j {
				return big.NewRat(den-num, den)
			}
			return big.NewRat(num, den)
		}
	}
	cycle := func(n int64, tenthsByAdvance map[int64]int64) func(i, j int64) *big.Rat {
		return func(i, j int64) *big.Rat { return big.NewRat(tenthsByAdvance[(j-i+n)%n], 10) }
	}
	return []Fixture{
		newFixture("independent", func(_, _ int64) *big.Rat { return big.NewRat(1, 6) }, 1, 2, 3, 4, 5, 6),
		newFixture("slow", flip(1, 100), -1, 1),
		newFixture("antithetic", flip(9, 10), -1, 1),
		newFixture("non-reversible", cycle(20, map[int64]int64{0: 1, 1: 9}), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1),
		newFixture("two-scale", func(i, j int64) *big.Rat {
			return new(big.Rat).Mul(flip(2, 5)(i/2, j/2), flip(1, 500)(i%2, j%2))
		}, -4, -2, 2, 4),
		newFixture("periodic", cycle(4, map[int64]int64{1: 5, 3: 5}), 0, 1, 2, 3),
		newFixture("constant", flip(1, 2), 1, 1),
	}
}

func newFixture(name string, entry func(i, j int64) *big.Rat, values ...int64) Fixture {
	f, rows := Fixture{Name: name}, make([][]*big.Rat, len(values))
	for i, x := range values {
		f.Values = append(f.Values, big.NewRat(x, 1))
		for j := range values {
			rows[i] = append(rows[i], entry(int64(i), int64(j)))
		}
	}
	var err error
	if f.Kernel, err = kernel.New(rows); err != nil {
		panic(err)
	}
	return f
}

// Tau is the integrated autocorrelation time, as [chain.Chain.Tau] gives it. ESS is N divided by it.
// It is ErrInvalid if that is not known to be rational, as for an indicator of an Autoregression: use [Fixture.ComputeTau].
func (f Fixture) Tau() (*big.Rat, error) {
	if f.Autoregression == nil {
		return chain.New(f.Kernel).Tau(f.Values)
	}
	tau, err := f.ComputeTau()
	if err != nil {
		return nil, err
	}
	if fraction, isRational := tau.Rat(); isRational {
		return fraction, nil
	}
	return nil, errs.Invalid("the tau of fixture %.80q is not known to be rational: use ComputeTau", f.Name)
}

// ComputeTau is [Fixture.Tau] for every fixture, whether or not its tau is rational.
func (f Fixture) ComputeTau() (exactmc.Real, error) {
	s, err := f.newSeries(context.Background())
	if err != nil {
		return exactmc.Real{}, err
	}
	return s.computeTau()
}

// FiniteTau is n times the variance of the average of n draws, over the variance of one.
func (f Fixture) FiniteTau(n int64) (exactmc.Real, error) {
	s, err := f.newSeries(context.Background())
	if err != nil {
		return exactmc.Real{}, err
	}
	return s.computeFiniteTau(n)
}

// Paths returns count independent series of n draws each, rounded to float64. It uses [Seed] and [WithContext]. For the same
// seed and n they are identical on every platform and in every release, and a larger count extends the list. Those of an
// Autoregression may differ between platforms by rounding.
func (f Fixture) Paths(n, count int, opts ...Option) ([][]float64, error) {
	s, err := f.newPathGenerator(n, opts)
	if err != nil {
		return nil, err
	}
	return s.drawPaths(count)
}

// WriteJSON writes the fixture, its exact tau and its [Fixture.Paths], for estimators in other languages.
// docs/testing-estimators.md describes the format, which has a version.
func (f Fixture) WriteJSON(w io.Writer, n, count int, opts ...Option) error {
	if w == nil {
		return errs.Invalid("Fixture.WriteJSON: w is nil")
	}
	s, err := f.newPathGenerator(n, opts)
	if err != nil {
		return err
	}
	file := struct {
		Format    string          `json:"format"`
		Version   int             `json:"version"`
		Name      string          `json:"name"`
		Kernel    *kernel.Kernel  `json:"kernel,omitempty"`
		Values    []*big.Rat      `json:"values,omitempty"`
		Process   *Autoregression `json:"autoregression,omitempty"`
		ExactTau  *big.Rat        `json:"exactTau"`
		Tau       *float64        `json:"tau"`
		N         int             `json:"n"`
		FiniteTau *float64        `json:"finiteTau"`
		Seed      uint64          `json:"seed,string"`
		Paths     [][]float64     `json:"paths"`
	}{Format: "exactmc fixture", Version: 1, Name: f.Name, Kernel: f.Kernel, Values: f.Values, N: n, Seed: s.Seed}
	if f.Autoregression != nil {
		file.Version, file.Process = 2, f.Autoregression
	}
	if file.Paths, err = s.drawPaths(count); err != nil {
		return err
	}
	if file.ExactTau, file.Tau, file.FiniteTau, err = s.computeExactTau(); err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(file)
}
