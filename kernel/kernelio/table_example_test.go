package kernelio_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/exactmc/exactmc/kernel/kernelio"
)

func printTable(text string, options ...kernelio.Option) {
	m, err := kernelio.Read(strings.NewReader(text), kernelio.CSV, options...)
	if err != nil {
		log.Fatal(err)
	}
	for i, name := range m.Names {
		for j, p := range m.Kernel.Row(i) {
			fmt.Println(name, "to", m.Names[j], p.RatString())
		}
	}
}

// Published tables often omit the rows of absorbing states.
func ExampleAddAbsorbingStates() {
	printTable(",trial,paid\ntrial,0.6,0.4\n", kernelio.AddAbsorbingStates())
	// Output:
	// trial to trial 3/5
	// trial to paid 2/5
	// paid to paid 1
}

// Three rows of three counts could also be a matrix.
func ExampleLayout() {
	printTable("1,1,20\n1,2,5\n2,1,7\n", kernelio.Counts(), kernelio.Layout(kernelio.EdgeList))
	// Output:
	// 1 to 1 4/5
	// 1 to 2 1/5
	// 2 to 1 1
}

func ExampleEdgeColumns() {
	const landUse = "hectares,2020,2010\n30,field,wood\n90,wood,wood\n50,field,field\n"
	printTable(landUse, kernelio.Counts(), kernelio.EdgeColumns("2010", "2020", "hectares"))
	// Output:
	// wood to wood 3/4
	// wood to field 1/4
	// field to field 1
}

// Here 1.800 is one thousand eight hundred.
func ExampleDecimalMark() {
	printTable(";up;down\nup;1.800;200\ndown;200;0\n", kernelio.Counts(), kernelio.DecimalMark(','))
	// Output:
	// up to up 9/10
	// up to down 1/10
	// down to up 1
}

// The corner cell "to" labels the columns here, but could as well label the rows.
func ExampleSourceRows() {
	printTable("to,up,down\nup,9,1\ndown,2,0\n", kernelio.Counts(), kernelio.SourceRows())
	// Output:
	// up to up 9/10
	// up to down 1/10
	// down to up 1
}

func ExampleExactNames() {
	printTable("from,to,count\nAABb,AAbb,3\nAAbb,AAbb,8\n", kernelio.Counts(), kernelio.ExactNames())
	// Output:
	// AABb to AAbb 1
	// AAbb to AAbb 1
}
