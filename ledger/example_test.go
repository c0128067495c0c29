package ledger_test

import (
	"fmt"
	"os"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/ledger"
	"github.com/exactmc/exactmc/posterior"
)

// A kernel that was meant to be uniform on two states leans a little to one of them.
// The functional is a table, so the states need no points.
func ExampleWeights() {
	uniform := ledger.Weights(exactmc.Vec("1 1"))
	k, _ := kernel.New(exactmc.Mat("0.9 0.1; 0.11 0.89"))
	l, _ := ledger.New(ledger.Computation{
		Table: exactmc.Vec("0 1"), Target: uniform, Model: uniform, Solver: uniform, Discretized: uniform,
		Kernel: k, Run: chain.Run{Start: kernel.Point(2, 0), BurnIn: 20, N: 1000},
	})
	term, _ := l.Term(ledger.Kernel)
	rmse, _ := l.RMSE()
	ess, _ := l.ESS()
	fmt.Printf("kernel term %v, RMSE %.4f, ESS %s\n", term, rmse, ess.FloatString(1))
	// Output:
	// kernel term -1/42, RMSE 0.0518, ESS 117.3
}

// The truth is only known to lie between two bounds, and the solver's value comes from another program.
func ExampleBounds() {
	number := func(s string) exactmc.Real { return exactmc.FromRat(exactmc.Q(s)) }
	l, _ := ledger.New(ledger.Computation{
		Target: ledger.Bounds(number("0.30"), number("0.32")),
		Model:  ledger.Value(number("0.315")),
		Solver: ledger.Value(number("0.3172")),
	})
	fmt.Println(l)
	// Output:
	// stage   law           value        term
	// target  given bounds  0.3 to 0.32
	// model   given value   0.315        -0.005 to +0.015
	// solver  given value   0.3172       +0.0022
	//
	// figure       decimal
	// total error  -0.0028 to +0.0172
	// budget       0.0172
	//
	// The model term is only bounded, and could be the largest.
}

// Nobody knows how far the model is from the truth, so there is no budget.
func ExampleLedger_Budget() {
	solver, _ := posterior.NewNormal(exactmc.Q("1/10"), exactmc.Q("1"))
	l, _ := ledger.New(ledger.Computation{F: posterior.AtMost(exactmc.Q("0")), Model: posterior.Normal{}, Solver: solver})
	_, err := l.Budget()
	fmt.Println(err)
	// Output:
	// undefined: the model term is unquantified
}

func ExampleLedger_Write() {
	solver, _ := posterior.NewNormal(exactmc.Q("1"), exactmc.Q("1"))
	l, _ := ledger.New(ledger.Computation{
		F: posterior.AtMost(exactmc.Q("0")), Target: posterior.Normal{}, Model: posterior.Normal{}, Solver: solver,
		Labels: map[ledger.Stage]string{ledger.Solver: "coarse_mesh"},
	})
	if err := l.Write(os.Stdout, ledger.Markdown); err != nil {
		fmt.Println(err)
	}
	// Output:
	// `f(x) = 1(x <= 0)`
	//
	// | stage | law | value | term | TV bound |
	// |---|---|---|---|---|
	// | target | N(0, 1) | 0.5 |  |  |
	// | model | N(0, 1) | 0.5 | 0 | 0 |
	// | solver | coarse\_mesh | 0.158655 | -0.341345 | 0.76585 |
	//
	// | figure | decimal | closed form |
	// |---|---|---|
	// | solver value | 0.158655 | `Phi(-1)` |
	// | solver term | -0.341345 | `Phi(-1) - 1/2` |
	// | solver TV bound | 0.76585 | `2*(Phi(1/2) - Phi(-1/2))` |
	// | total error | -0.341345 | `Phi(-1) - 1/2` |
	// | budget | 0.341345 | `1/2 - Phi(-1)` |
	//
	// The solver term dominates.
}

// A sampler for a fair coin leaves heads half as often as tails. Is the kernel at fault, or the short run?
func ExampleLedger_Dominant() {
	k, _ := kernel.New(exactmc.Mat("4/5 1/5; 1/10 9/10"))
	fair := ledger.Weights(exactmc.Vec("1 1"))
	l, _ := ledger.New(ledger.Computation{
		Table: exactmc.Vec("0 1"), Target: fair, Model: fair, Solver: fair, Discretized: fair,
		Kernel: k, Run: chain.Run{Start: kernel.Point(2, 0), N: 100},
	})
	stage, _ := l.Dominant()
	term, _ := l.Term(stage)
	bound, _ := l.TVBound(stage)
	fmt.Printf("the %v term is %v, and its TV bound %v\n", stage, term, bound)

	distribution, unique, _ := l.Invariant()
	tau, _ := l.Tau()
	ess, _ := l.ESS()
	fmt.Println("invariant law", distribution, "unique", unique, "tau", tau, "ESS", ess)
	// Output:
	// the kernel term is 1/6, and its TV bound 1/3
	// invariant law [1/3 2/3] unique true tau 17/3 ESS 300/17
}

// A term with an end that is only bounded is itself a range.
func ExampleLedger_TermBounds() {
	number := func(s string) exactmc.Real { return exactmc.FromRat(exactmc.Q(s)) }
	l, _ := ledger.New(ledger.Computation{Target: ledger.Bounds(number("0.30"), number("0.32")), Model: ledger.Value(number("0.315"))})
	fmt.Println(l.TermBounds(ledger.Model))
	// Output: -1/200 3/200 true
}
