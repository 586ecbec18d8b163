package jupyter

import (
	"cmp"
	"context"
	"encoding/json"
	"unicode/utf8"

	"github.com/gpush/gpush/session/cell"
)

func (*kernel) isComplete(_ context.Context, r *request) (object, error) {
	var content struct{ Code string }
	if err := json.Unmarshal(r.content, &content); err != nil || cell.Complete(content.Code+"\n") {
		return object{"status": "complete"}, err
	}
	indent, _ := cell.Indent(content.Code)
	return object{"status": "incomplete", "indent": indent}, nil
}

// atCursor divides a request's code at its cursor, which counts code points.
func atCursor(r *request) (before, after string, err error) {
	var content struct {
		Code   string
		Cursor int `json:"cursor_pos"`
	}
	err = json.Unmarshal(r.content, &content)
	code := []rune(content.Code)
	cursor := max(0, min(content.Cursor, len(code)))
	return string(code[:cursor]), string(code[cursor:]), err
}

// iconKinds renames the kinds of match that JupyterLab has an icon for.
var iconKinds = map[string]string{"func": "function", "type": "class", "var": "instance", "field": "property", "package": "module"}

func (k *kernel) complete(ctx context.Context, r *request) (object, error) {
	before, _, err := atCursor(r)
	completion := k.session.Complete(ctx, before)
	start, end := utf8.RuneCountInString(before[:len(before)-completion.Typed]), utf8.RuneCountInString(before)
	matches, kinds := []string{}, []object{}
	for _, match := range completion.Matches {
		matches = append(matches, match.Text)
		kinds = append(kinds, object{"start": start, "end": end, "text": match.Text, "type": cmp.Or(iconKinds[match.Kind], match.Kind)})
	}
	return object{"matches": matches, "cursor_start": start, "cursor_end": end, "metadata": object{"_jupyter_types_experimental": kinds}}, err
}

func (k *kernel) inspect(ctx context.Context, r *request) (object, error) {
	before, after, err := atCursor(r)
	data := object{}
	if text := k.session.Inspect(ctx, before, after); text != "" {
		data["text/plain"] = text
	}
	return object{"found": len(data) > 0, "data": data, "metadata": object{}}, err
}
