package chain_test

import (
	"context"
	"fmt"
	"log"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
)

func fromRows(rows string) *chain.Chain {
	k, err := kernel.New(exactmc.Mat(rows))
	if err != nil {
		log.Fatal(err)
	}
	return chain.New(k)
}

func ExampleChain_Stationary() {
	weather := fromRows("1/2 1/4 1/4; 1/2 0 1/2; 1/4 1/4 1/2") // rain, sun, snow
	fmt.Println(weather.Stationary())
	// Output: [2/5 1/5 2/5] <nil>
}

// With two closed classes the long run depends on the start.
func ExampleChain_Limit() {
	c := fromRows(`
		1/2 1/8 0   3/8
		0   0   1   0
		0   1/2 1/2 0
		0   0   0   1`)
	fmt.Println(c.Limit(kernel.Point(4, 0)))
	fmt.Println(c.ClassLaws())
	// Output:
	// [0/1 1/12 1/6 3/4] <nil>
	// [[1/3 2/3] [1/1]] <nil>
}

// A walk that mostly goes round a triangle averages better than independent draws do.
func ExampleChain_Tau() {
	c, f := fromRows("0 0.9 0.1; 0.1 0 0.9; 0.9 0.1 0"), exactmc.Vec("1 0 0")
	fmt.Println(c.Tau(f))
	fmt.Println(c.ESS(f, 900))
	// Output:
	// 9/91 <nil>
	// 9100/1 <nil>
}

// A chain that always flips has no tau, but its average still has a variance, which falls faster than 1/N.
//
//nolint:lll // the expected output is one line
func ExampleChain_AsymptoticVariance() {
	c, f := fromRows("0 1; 1 0"), exactmc.Vec("0 1")
	fmt.Println(c.AsymptoticVariance(f))
	_, err := c.Tau(f)
	fmt.Println(err)
	// Output:
	// 0/1 <nil>
	// undefined: the chain has period 2 and the mean of f differs between its cyclic classes, so the autocorrelations never die out; AsymptoticVariance still exists
}

func ExampleChain_AsymptoticCovariance() {
	weather := fromRows("1/2 1/4 1/4; 1/2 0 1/2; 1/4 1/4 1/2")
	rain, snow := exactmc.Vec("1 0 0"), exactmc.Vec("0 0 1")
	fmt.Println(weather.AsymptoticCovariance(rain, snow))
	// Output: [[134/375 -116/375] [-116/375 134/375]] <nil>
}

// Toss a coin until two heads come in a row. The state is the length of the current run of heads.
func ExampleHitting() {
	h, err := fromRows("1/2 1/2 0; 1/2 0 1/2; 0 0 1").Hit(2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(h.MeanTime(0))
	fmt.Println(h.TimeVariance(0))
	fmt.Println(h.Visits(0))
	fmt.Println(h.Reward(0, exactmc.Vec("1 5 0"))) // a toss after a head costs 5
	// Output:
	// 6/1 <nil>
	// 22/1 <nil>
	// [4/1 2/1 0/1] <nil>
	// 14/1 <nil>
}

func ExampleChain_WithContext() {
	ctx, cancel := context.WithCancel(context.Background())
	c := fromRows("1/2 1/2; 1/4 3/4")
	cancel()
	fmt.Println(c.WithContext(ctx).Stationary())
	fmt.Println(c.Stationary())
	// Output:
	// [] context canceled
	// [1/3 2/3] <nil>
}
