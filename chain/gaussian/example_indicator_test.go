package gaussian_test

import (
	"fmt"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain/gaussian"
	"github.com/exactmc/exactmc/posterior"
)

// The sign of an autoregression decorrelates faster than its value, whose tau is 3.
func ExampleNewProjection_indicator() {
	k, _ := gaussian.NewKernel(exactmc.Mat("1/2"), exactmc.Vec("0"), exactmc.Mat("1"))
	tau, _ := gaussian.NewChain(k).Tau(gaussian.NewProjection(exactmc.Vec("1"), posterior.AtMost(exactmc.Q("0"))))
	fmt.Printf("%.4f\n", tau)
	// Output: 2.3072
}
