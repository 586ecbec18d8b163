package jupyter

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
)

// An entry is a cell that a client asked to be kept. The nth has execution count n.
type entry struct {
	code   string
	result atomic.Pointer[string]
}

// thisSession is the only one that the history has: it starts empty with each kernel.
const thisSession = 1

func (k *kernel) listHistory(_ context.Context, r *request) (object, error) {
	content := struct {
		Access               string `json:"hist_access_type"`
		Output, Unique       bool
		Session, Start, Stop int
		N                    int
		Pattern              string
	}{N: len(k.history), Pattern: "*"}
	if err := json.Unmarshal(r.content, &content); err != nil {
		return nil, err
	}
	wanted := func(int) bool { return true }
	switch content.Access {
	case "tail":
	case "range":
		content.N = len(k.history)
		wanted = func(line int) bool {
			return (content.Session == 0 || content.Session == thisSession) && line >= content.Start && (content.Stop == 0 || line < content.Stop)
		}
	case "search":
		glob, err := regexp.Compile("(?s)^" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(content.Pattern)) + "$")
		if err != nil {
			return nil, err
		}
		wanted = func(line int) bool { return glob.MatchString(k.history[line-1].code) }
	default:
		return nil, fmt.Errorf("unknown hist_access_type %q", content.Access)
	}
	rows, seen := [][]any{}, map[string]bool{}
	for line := len(k.history); line > 0 && len(rows) < content.N; line-- {
		e := k.history[line-1]
		if !wanted(line) || content.Unique && seen[e.code] {
			continue
		}
		if seen[e.code] = true; content.Output {
			rows = append(rows, []any{thisSession, line, []any{e.code, e.result.Load()}})
		} else {
			rows = append(rows, []any{thisSession, line, e.code})
		}
	}
	slices.Reverse(rows)
	return object{"history": rows}, nil
}
