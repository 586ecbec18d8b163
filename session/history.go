package session

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/gpush/gpush/session/cell"
)

// remember adds a cell that succeeded to the history, less its %save and %history lines.
func (s *Session) remember(c cell.Cell) {
	var text strings.Builder
	from := 0
	if name, _, _ := c.Header(); name == "" {
		for _, item := range c.Items() {
			if item.Name == "save" || item.Name == "history" {
				text.WriteString(c.Text[from:item.Start])
				from = min(item.End+1, len(c.Text))
			}
		}
	}
	text.WriteString(c.Text[from:])
	if kept := strings.TrimSpace(text.String()); kept != "" {
		if s.options.Changed != nil {
			s.options.Changed([]Saved{entry(fmt.Sprint(historyEntry, len(s.history)), kept)})
		}
		s.history = append(s.history, kept)
	}
}

func (s *Session) script() string {
	if s.history == nil {
		return ""
	}
	return strings.Join(s.history, "\n%%\n") + "\n"
}

func (s *Session) printHistory(call) error {
	_, err := fmt.Print(s.script())
	return err
}

func (s *Session) saveHistory(c call) (err error) {
	data := []byte(s.script())
	if filepath.Ext(c.args[0]) == ".ipynb" {
		if data, err = notebookOf(s.history); err != nil {
			return err
		}
	}
	return renameio.WriteFile(c.args[0], data, 0o644)
}

// notebookOf writes cells in nbformat 4.5.
func notebookOf(sources []string) ([]byte, error) {
	type object = map[string]any
	cells := []object{}
	for i, source := range sources {
		cells = append(cells, object{
			"cell_type": "code", "id": fmt.Sprint("cell-", i+1), "source": source, "execution_count": nil, "metadata": object{}, "outputs": []object{},
		})
	}
	kernelspec := object{"name": "gpush", "display_name": "gpush", "language": "go"}
	return json.MarshalIndent(object{"nbformat": 4, "nbformat_minor": 5, "cells": cells, "metadata": object{"kernelspec": kernelspec}}, "", " ")
}
