package kernelio_test

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/chain"
	"github.com/exactmc/exactmc/kernel"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

// Von Neumann's trick gets a fair bit from a coin that lands heads one time in three. The model is in PRISM's files.
func ExampleReadFile() {
	m, err := kernelio.ReadFile("testdata/coin.tra") // with coin.lab and coin.srew
	if err != nil {
		log.Fatal(err)
	}
	c, decodeStream := chain.New(m.Kernel), m.Labels["init"][0]
	one, _ := c.Hit(m.Labels["one"]...)
	done, _ := c.Hit(m.Labels["done"]...)
	p, _ := one.Probability(decodeStream)
	tosses, _ := done.Reward(decodeStream, m.Rewards["tosses"])
	fmt.Println("a one with probability", p, "after", tosses, "tosses on average")
	// Output: a one with probability 1/2 after 9/2 tosses on average
}

// A spreadsheet has rounded these rows, so that they sum to 1.0001, 0.9999 and 1.
func ExampleRead() {
	const sheet = `,sun,cloud,rain
sun,0.6667,0.1667,0.1667
cloud,0.3333,0.3333,0.3333
rain,0.25,0.25,0.5
`
	m, err := kernelio.Read(strings.NewReader(sheet), kernelio.CSV)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Repair)
	law, _ := chain.New(m.Kernel).Stationary()
	for i, name := range m.Names {
		fmt.Println(name, law[i])
	}
	// Output:
	// rounded decimals read as simple fractions: 2 rows changed, most of all the entry from state 0 to 0, by about 3.3e-05
	// sun 6/13
	// cloud 3/13
	// rain 4/13
}

func ExampleCounts() {
	const seen = "from,to,count\nup,up,97\nup,down,3\ndown,up,3\ndown,down,1\n"
	m, err := kernelio.Read(strings.NewReader(seen), kernelio.CSV, kernelio.Counts())
	if err != nil {
		log.Fatal(err)
	}
	law, _ := chain.New(m.Kernel).Stationary()
	fmt.Println(m.Names[0], law[0], "of the time")
	// Output: up 25/26 of the time
}

// A row-sum error above the rounding tolerance is rejected, and the error names the option that would accept it.
func ExampleTranspose() {
	const columns = "0.9 0.5\n0.1 0.5\n"
	_, err := kernelio.Read(strings.NewReader(columns), kernelio.TSV)
	fmt.Println(err)
	m, _ := kernelio.Read(strings.NewReader(columns), kernelio.TSV, kernelio.Transpose())
	fmt.Println(m.Kernel.At(0, 1))
	// Output:
	// line 1: invalid input: the row of state 0 sums to 1.4, not 1: the columns sum to 1 instead, and the Transpose option reads such a file
	// 1/10
}

func ExampleAllowMiss() {
	m, err := kernelio.Read(strings.NewReader("[[0.33, 0.66], [0.5, 0.5]]"), kernelio.JSON, kernelio.AllowMiss(0.01))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(m.Kernel.At(0, 0), "after a change of at most", m.Repair.Largest)
	// Output: 1/3 after a change of at most 1/150
}

// Labels and rewards can come from any reader. Here only a failed try costs anything.
func ExampleReadRewards() {
	m, _ := kernelio.Read(strings.NewReader("dtmc\n0 0 0.75\n0 1 0.25\n1 1 1\n"), kernelio.PRISM)
	labels, _ := kernelio.ReadLabels(strings.NewReader("#DECLARATION\nsent\n#END\n1 sent\n"), m.Kernel)
	reward, _ := kernelio.ReadRewards(strings.NewReader("0 0 10\n"), m.Kernel)
	sent, _ := chain.New(m.Kernel).Hit(labels["sent"]...)
	cost, _ := sent.Reward(0, reward)
	fmt.Println("expected cost:", cost.RatString())
	// Output: expected cost: 30
}

func ExampleWrite() {
	k, _ := kernel.New(exactmc.Mat("9/10 1/10; 1/3 2/3"))
	if err := kernelio.Write(os.Stdout, kernelio.CSV, &kernelio.Model{Kernel: k, Names: []string{"dry", "wet"}}); err != nil {
		log.Fatal(err)
	}
	// Output:
	// exactmc kernel 1,"dry","wet"
	// "dry",0.9,0.1
	// "wet",1/3,2/3
}

// The extension chooses the format. Graphviz draws this one: dot -Tsvg coin.dot.
func ExampleWriteFile() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir) //nolint:errcheck // a temporary directory
	path := filepath.Join(dir, "coin.dot")

	m, _ := kernelio.ReadFile("testdata/coin.tra")
	if err := kernelio.WriteFile(path, m); err != nil {
		fmt.Println(err)
	}
	diagram, _ := os.ReadFile(path)
	fmt.Println(strings.Count(string(diagram), "subgraph"), "classes in boxes, and", strings.Count(string(diagram), "->"), "arrows")
	// Output: 3 classes in boxes, and 8 arrows
}
