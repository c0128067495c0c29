package modelfile

import (
	"cmp"
	"io"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/exactmc/exactmc/internal/errs"
	"github.com/exactmc/exactmc/internal/linalg/sparse"
)

// A Sidecar is a file that belongs with a .tra file.
type Sidecar struct {
	Path       string
	Extension  string // in lower case
	RewardName string // the name that Path gives its reward structure, if any
}

// A modelPart is a component that only one sidecar file may define.
type modelPart struct {
	description string
	fieldCount  int // distinguishes a structure's state rewards from its transition rewards
}

// claimPart records that file gives part, and rejects a second source.
func (c *Contents) claimPart(part modelPart, file Sidecar) error {
	if other, duplicate := c.sources[part]; duplicate {
		return errs.Invalid("%s gives the %.100s too: remove one of the two files", filepath.Base(other), part.description)
	}
	c.sources[part] = file.Path
	return nil
}

// ReadSidecar adds the contents of file to c, whose transition matrix is m. transposed states that c's file has targets first.
func (c *Contents) ReadSidecar(text io.Reader, file Sidecar, m *sparse.CSR, transposed bool) (err error) {
	var description string
	switch file.Extension {
	case ".lab":
		description = "labels"
		if c.Labels, err = ReadLabels(text, m.Len(), c.First); err == nil && c.initialStates != nil {
			if labelled := c.Labels[InitLabel]; len(labelled) > 0 && !slices.Equal(labelled, c.initialStates) {
				return errs.Invalid(`the label %q and the lines "- state -" of the .tra file give different initial states`, InitLabel)
			}
			c.Labels[InitLabel] = c.initialStates
		}
	case ".sta":
		description = "state variables"
		c.Names, err = readStates(text, m.Len())
	case NameTableExtension:
		description = "names"
		err = c.applyNameTable(text, m)
	default:
		return c.addRewards(text, file, m, transposed)
	}
	return cmp.Or(err, c.claimPart(modelPart{description: description}, file))
}

func (c *Contents) applyNameTable(text io.Reader, m *sparse.CSR) error {
	table, err := readNameTable(text)
	if err != nil {
		return err
	}
	if table.DefaultInit && slices.Equal(c.Labels[InitLabel], []int{0}) { // other initial states are a later edit
		delete(c.Labels, InitLabel)
	}
	if c.Labels, err = restoreNames("label", c.Labels, table.Labels); err != nil {
		return err
	}
	if c.Rewards, err = restoreNames("reward", c.Rewards, table.Rewards); err != nil || table.States == nil {
		return err
	}
	if len(table.States) != m.Len() {
		return errs.Invalid("%d names for %d states: remove the file if it is stale", len(table.States), m.Len())
	}
	c.Names = table.States
	return nil
}

func (c *Contents) addRewards(text io.Reader, file Sidecar, m *sparse.CSR, transposed bool) error {
	if err := checkRewardCount(len(c.Rewards)+1, m.Len()); err != nil {
		return err
	}
	layout := rewardLayout{first: c.First, split: c.Split, requiresHeader: file.Extension != ".rew", transposed: transposed}
	path := strings.ToLower(file.Path)
	switch {
	case file.Extension == ".srew" || strings.HasSuffix(path, ".state.rew"):
		layout.fieldCount = stateRewardFields
	case file.Extension != ".rew" || strings.HasSuffix(path, ".trans.rew"):
		layout.fieldCount = transitionRewardFields
	}
	parsed, err := parseRewards(text, m, layout)
	if err != nil {
		return err
	}
	name := cmp.Or(parsed.name, file.RewardName, DefaultReward)
	if err := c.claimPart(modelPart{"rewards " + strconv.Quote(name), parsed.fieldCount}, file); err != nil {
		return err
	}
	for i, earlier := range c.Rewards[name] {
		accumulate(parsed.reward[i], earlier)
	}
	if c.Rewards == nil {
		c.Rewards = map[string][]*big.Rat{}
	}
	c.Rewards[name] = parsed.reward
	return nil
}

// readStates reads PRISM's .sta file, and names each state by its variables' values: (0,true).
func readStates(text io.Reader, n int) ([]string, error) {
	lines := newLineScanner(text)
	if !lines.scanContentLine("#") {
		return nil, lines.errorAtEnd(newEmptyError())
	}
	if !strings.HasPrefix(lines.Text, "(") {
		return nil, lines.newInvalidError("%.40q is not a list of variables, such as (x,y)", lines.Text)
	}
	names, found := make([]string, n), 0
	for ; lines.scanContentLine("#"); found++ {
		index, values, _ := strings.Cut(lines.Text, ":")
		i, err := parseState(strings.TrimSpace(index), 0, n)
		if err != nil {
			return nil, lines.errorAtLine(err)
		}
		if values = strings.TrimSpace(values); names[i] != "" || !strings.HasSuffix(values, ")") {
			return nil, lines.newInvalidError("%.40q should give the values of a new state, as in 3:(0,1)", lines.Text)
		}
		names[i] = strings.Clone(values)
	}
	if found < n {
		return nil, lines.errorAtEnd(errs.Invalid("the file is truncated: it lists %d of %d states", found, n))
	}
	return names, lines.Err()
}
