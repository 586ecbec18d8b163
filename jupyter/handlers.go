package jupyter

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"strings"
	"time"

	"github.com/gpush/gpush/session"
	"github.com/gpush/gpush/session/cell"
	"github.com/gpush/gpush/session/display"
)

// A handler returns the content of the reply, or nil if there is none. Its status is "ok" unless it says otherwise.
type handler func(k *kernel, ctx context.Context, r *request) (object, error)

func fixed(content object) handler {
	return func(*kernel, context.Context, *request) (object, error) { return maps.Clone(content), nil }
}

var kernelInfo = fixed(object{
	"protocol_version": protocolVersion, "implementation": "gpush", "implementation_version": "0",
	"banner": "gpush: %help for help", "help_links": []object{}, "debugger": false,
	"language_info": object{
		"name": "go", "version": runtime.Version(), "mimetype": "text/x-go", "file_extension": ".gpush",
		"pygments_lexer": "go", "codemirror_mode": "go",
	},
})

var controlHandlers = map[string]handler{
	"kernel_info_request": kernelInfo,
	"shutdown_request":    (*kernel).shutdown,
	"interrupt_request": func(k *kernel, _ context.Context, _ *request) (object, error) {
		k.interruptCell()
		return object{}, nil
	},
}

var shellHandlers = map[string]handler{
	"kernel_info_request": kernelInfo,
	"shutdown_request":    (*kernel).shutdown,
	"execute_request":     (*kernel).execute,
	"is_complete_request": (*kernel).isComplete,
	"complete_request":    (*kernel).complete,
	"comm_open":           (*kernel).closeComm,
	"comm_info_request":   fixed(object{"comms": object{}}),
	"inspect_request":     fixed(object{"found": false, "data": object{}, "metadata": object{}}),
	"history_request":     fixed(object{"history": []object{}}),
}

func (k *kernel) handle(ctx context.Context, r *request, handlers map[string]handler) {
	k.iopub.publish(r, "status", object{"execution_state": "busy"})
	var content object
	if handle, ok := handlers[r.kind]; ok {
		var err error
		if content, err = handle(k, ctx, r); err != nil {
			content = object{"status": "error", "ename": "bad request", "evalue": err.Error(), "traceback": []string{}}
		}
	}
	if kind, ok := strings.CutSuffix(r.kind, "_request"); ok && content != nil {
		if content["status"] == nil {
			content["status"] = "ok"
		}
		r.from.enqueue(k.signer.encode(r.route, r, kind+"_reply", content))
	}
	k.iopub.publish(r, "status", object{"execution_state": "idle"})
	if r.kind == "shutdown_request" {
		r.from.drain()
		k.iopub.drain()
		k.stop()
	}
}

func (*kernel) shutdown(_ context.Context, r *request) (object, error) {
	var content struct{ Restart bool }
	err := json.Unmarshal(r.content, &content)
	return object{"restart": content.Restart}, err
}

func (*kernel) isComplete(_ context.Context, r *request) (object, error) {
	var content struct{ Code string }
	if err := json.Unmarshal(r.content, &content); err != nil || cell.Complete(content.Code+"\n") {
		return object{"status": "complete"}, err
	}
	return object{"status": "incomplete", "indent": "\t"}, nil
}

func (*kernel) complete(_ context.Context, r *request) (object, error) {
	var content struct {
		Cursor int `json:"cursor_pos"`
	}
	err := json.Unmarshal(r.content, &content)
	return object{"matches": []string{}, "cursor_start": content.Cursor, "cursor_end": content.Cursor, "metadata": object{}}, err
}

func (k *kernel) closeComm(_ context.Context, r *request) (object, error) {
	var content struct {
		ID string `json:"comm_id"`
	}
	err := json.Unmarshal(r.content, &content)
	k.iopub.publish(r, "comm_close", object{"comm_id": content.ID, "data": object{}})
	return nil, err
}

func (k *kernel) execute(ctx context.Context, r *request) (object, error) {
	content := struct {
		Code         string
		Silent       bool
		StoreHistory bool `json:"store_history"`
		StopOnError  bool `json:"stop_on_error"`
	}{StoreHistory: true, StopOnError: true}
	if err := json.Unmarshal(r.content, &content); err != nil {
		return nil, err
	}
	if r.received.Before(k.abortBefore) {
		return object{"status": "aborted", "execution_count": k.count}, nil
	}
	if content.StoreHistory && !content.Silent {
		k.count++
	}
	count := k.count
	publish := func(kind string, message object) {
		if !content.Silent {
			k.iopub.publish(r, kind, message)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if k.cellTimeout > 0 {
		defer time.AfterFunc(k.cellTimeout, cancel).Stop()
	}
	k.mu.Lock()
	k.interrupt = cancel
	k.mu.Unlock()

	publish("execute_input", object{"code": content.Code, "execution_count": count})
	err := k.session.Run(ctx, cell.Cell{Name: fmt.Sprint("cell ", count), Line: 1, Text: content.Code}, func(e session.Event) {
		if e.Value != nil {
			publish("execute_result", object{"execution_count": count, "data": e.Value, "metadata": object{}})
		} else if e.Display != nil {
			publish(displayMessage(e.Display))
		} else if !content.Silent {
			k.iopub.write(r, e.Stream, e.Text)
		}
	})
	if exit, ok := errors.AsType[*session.Exit](err); err == nil || ok && exit.Status == 0 {
		return object{"execution_count": count, "payload": []object{}, "user_expressions": object{}}, nil
	}
	failure, ok := errors.AsType[*session.Error](err)
	if !ok {
		failure = &session.Error{Kind: "exit", Message: err.Error(), Report: err.Error()}
	}
	reply := object{"ename": failure.Kind, "evalue": failure.Message, "traceback": strings.Split(failure.Report, "\n")}
	publish("error", reply)
	if content.StopOnError && !content.Silent {
		k.abortBefore = time.Now()
	}
	reply["status"], reply["execution_count"] = "error", count
	return reply, nil
}

func displayMessage(output *display.Output) (kind string, content object) {
	kind, content = "display_data", object{"data": output.Bundle, "metadata": object{}, "transient": object{}}
	if output.ID != "" {
		if content["transient"] = (object{"display_id": output.ID}); output.Update {
			kind = "update_display_data"
		}
	}
	return kind, content
}
