package jupyter

import (
	"sync"
	"time"
)

// By default, a Jupyter server drops a kernel's output once the last three seconds have brought over 3 MB of text or 3,000 messages.
// It starts counting afresh whenever the kernel is idle. Each burst and rate here keeps well within that, since a busy
// server sees messages closer together than they were sent.
const (
	burstBytes, bytesPerSecond       = 1_200_000, 450_000
	burstMessages, messagesPerSecond = 1_400, 400
)

// A pacer slows output to what a Jupyter server lets through. It charges for a message once it has been encoded, so it may be in debt.
type pacer struct {
	mu              sync.Mutex
	bytes, messages allowance
}

// An allowance is a token bucket, kept as the time at which it will be full again.
type allowance struct{ fullAt time.Time }

func (a *allowance) spend(amount, perSecond int) {
	if now := time.Now(); a.fullAt.Before(now) {
		a.fullAt = now
	}
	a.fullAt = a.fullAt.Add(timeFor(amount, perSecond))
}

func (a *allowance) debt(burst, perSecond int) time.Duration {
	return max(time.Until(a.fullAt), 0) - timeFor(burst, perSecond)
}

func timeFor(amount, perSecond int) time.Duration {
	return time.Duration(amount) * time.Second / time.Duration(perSecond)
}

// sent charges for a message that has so many bytes of text.
func (p *pacer) sent(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytes.spend(bytes, bytesPerSecond)
	p.messages.spend(1, messagesPerSecond)
}

func (p *pacer) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytes, p.messages = allowance{}, allowance{}
}

// isFlooded reports whether half of the burst of text has been used.
func (p *pacer) isFlooded() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bytes.debt(burstBytes/2, bytesPerSecond) > 0
}

// wait returns once more may be sent, or hurry is closed.
func (p *pacer) wait(hurry <-chan struct{}) {
	p.mu.Lock()
	debt := max(p.bytes.debt(burstBytes, bytesPerSecond), p.messages.debt(burstMessages, messagesPerSecond))
	p.mu.Unlock()
	if debt > 0 {
		select {
		case <-time.After(debt):
		case <-hurry:
		}
	}
}
