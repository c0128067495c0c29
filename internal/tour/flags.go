package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/exactmc/exactmc"
	"github.com/exactmc/exactmc/kernel/kernelio"
)

const usage = `usage: go run ./internal/tour [flags] [model-file]

With no argument: three worked examples, and a chain of 1,000 states.
With a file (.tra, .drn, .csv, .tsv, .json, .mtx): a report on its chain.
Each flag is the kernelio option of the same name:

`

// A commandLine is the parsed arguments.
type commandLine struct {
	paths   []string
	options []kernelio.Option
}

var layoutByName = map[string]kernelio.TableLayout{
	"edge-list": kernelio.EdgeList, "bare-matrix": kernelio.BareMatrix, "matrix-with-header": kernelio.MatrixWithHeader,
	"matrix-with-row-names": kernelio.MatrixWithRowNames, "matrix-with-both-names": kernelio.MatrixWithBothNames,
}

// newFlagSet returns flags that append to c.options.
func (c *commandLine) newFlagSet() *flag.FlagSet {
	flags := flag.NewFlagSet("tour", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	addBool := func(name string, option kernelio.Option, help string) {
		flags.BoolFunc(name, help, func(value string) error {
			isSet, err := strconv.ParseBool(value)
			if isSet {
				c.options = append(c.options, option)
			}
			return err
		})
	}
	addValue := func(name, help string, parse func(string) (kernelio.Option, error)) {
		flags.Func(name, help, func(value string) error {
			option, err := parse(value)
			c.options = append(c.options, option)
			return err
		})
	}
	addBool("strict", kernelio.Strict(), "repair nothing")
	addBool("counts", kernelio.Counts(), "the entries are counts or weights")
	addBool("transpose", kernelio.Transpose(), "each transition goes from a column to a row")
	addBool("source-rows", kernelio.SourceRows(), "each transition goes from a row to a column, whatever the labels suggest")
	addBool("add-absorbing-states", kernelio.AddAbsorbingStates(), "a state with no row, or a row of zeros, is absorbing")
	addBool("exact-names", kernelio.ExactNames(), "names with similar spellings are distinct states")
	addValue("drop-states", "drop the state `name` and rescale the rows; may be repeated", func(name string) (kernelio.Option, error) {
		return kernelio.DropStates(name), nil
	})
	addValue("allow-miss", "the row-sum `tolerance`, such as 0.01", func(value string) (kernelio.Option, error) {
		tolerance, err := strconv.ParseFloat(value, 64)
		return kernelio.AllowMiss(tolerance), err
	})
	addValue("encoding", "the file's `charset`, such as windows-1252", func(name string) (kernelio.Option, error) {
		charset, err := htmlindex.Get(name)
		return kernelio.Encoding(charset), err
	})
	addValue("decimal-mark", "the decimal `mark`: . or ,", parseDecimalMark)
	addValue("edge-columns", "the headings `source,target,value` of an edge list", parseEdgeColumns)
	addValue("layout", "the table's `layout`: "+layoutNames, parseLayout)
	return flags
}

const layoutNames = "edge-list, bare-matrix, matrix-with-header, matrix-with-row-names or matrix-with-both-names"

func parseLayout(name string) (kernelio.Option, error) {
	layout, known := layoutByName[name]
	if !known {
		return nil, errors.New("must be " + layoutNames)
	}
	return kernelio.Layout(layout), nil
}

func parseDecimalMark(mark string) (kernelio.Option, error) {
	if mark != "." && mark != "," {
		return nil, errors.New("must be . or ,")
	}
	return kernelio.DecimalMark(rune(mark[0])), nil
}

func parseEdgeColumns(list string) (kernelio.Option, error) {
	headings := strings.Split(list, ",")
	if len(headings) != 3 {
		return nil, errors.New("must be 3 headings, separated by commas")
	}
	return kernelio.EdgeColumns(headings[0], headings[1], headings[2]), nil
}

// parseCommandLine accepts flags before and after the path.
func parseCommandLine(args []string) (*commandLine, error) {
	c := new(commandLine)
	for flags := c.newFlagSet(); len(args) > 0; {
		if err := flags.Parse(args); err != nil {
			return nil, err
		}
		if args = flags.Args(); len(args) > 0 {
			c.paths, args = append(c.paths, args[0]), args[1:]
		}
	}
	if len(c.paths) > 1 || len(c.paths) == 0 && len(c.options) > 0 {
		return nil, fmt.Errorf("%d model files given; expected 1", len(c.paths))
	}
	return c, nil
}

func printUsage(w io.Writer) {
	_, _ = io.WriteString(w, usage)
	flags := new(commandLine).newFlagSet()
	flags.SetOutput(w)
	flags.PrintDefaults()
}

var optionNamePattern = regexp.MustCompile(`\b(?:[A-Z][a-z]+)+\b`)

// adviseFlags adds to a reader's error the flag of each option that it names.
func adviseFlags(err error) error {
	if !errors.Is(err, exactmc.ErrInvalid) {
		return err
	}
	named := map[string]bool{}
	for _, word := range optionNamePattern.FindAllString(err.Error(), -1) {
		named[strings.ToLower(word)] = true
	}
	new(commandLine).newFlagSet().VisitAll(func(f *flag.Flag) {
		if named[strings.ReplaceAll(f.Name, "-", "")] {
			argument, help := flag.UnquoteUsage(f)
			err = fmt.Errorf("%w\n  %s: %s", err, strings.TrimSpace("-"+f.Name+" "+argument), help)
		}
	})
	return err
}
