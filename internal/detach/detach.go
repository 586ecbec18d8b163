// Package detach lets a caller stop waiting for work that cannot itself be interrupted.
package detach

import "context"

// Run returns work's error, or ctx's if that ends first. The work then runs on unattended,
// so the caller must leave alone whatever it uses. A panic in work is passed to a caller that is still waiting.
func Run(ctx context.Context, work func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if ctx.Done() == nil {
		return work()
	}
	var err error
	panicked := make(chan any, 1)
	go func() {
		defer func() { panicked <- recover() }()
		err = work()
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case value := <-panicked:
		if value != nil {
			panic(value)
		}
		return err
	}
}
