package kernelio_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

// Export a model for "prism -importmodel weather.tra,lab -dtmc", which parses no fractions outside its exact mode.
func ExampleDecimals() {
	directory, _ := os.MkdirTemp("", "prism")
	defer os.RemoveAll(directory) //nolint:errcheck // a temporary directory

	k, _ := kernel.New(exactmc.Mat("0.9 0.1\n1/3 2/3"))
	m := &kernelio.Model{Kernel: k, Names: []string{"sun", "rain"}, Labels: map[string][]int{"init": {0}, "wet day": {1}}}
	if err := kernelio.WriteFile(filepath.Join(directory, "weather.tra"), m, kernelio.Decimals()); err != nil {
		log.Print(err)
	}
	for _, name := range []string{"weather.tra", "weather.lab", "weather.exactmc"} {
		text, _ := os.ReadFile(filepath.Join(directory, name))
		fmt.Printf("== %s\n%s", name, text)
	}
	// Output:
	// == weather.tra
	// 2 4
	// 0 0 0.9
	// 0 1 0.1
	// 1 0 0.3333333333333333
	// 1 1 0.6666666666666666
	// == weather.lab
	// 0="init" 1="wet_day"
	// 0: 0
	// 1: 1
	// == weather.exactmc
	// exactmc kernel 1
	// state 0 "sun"
	// state 1 "rain"
	// label wet_day "wet day"
	// end
}
