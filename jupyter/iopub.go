package jupyter

import (
	"strings"
	"sync"
	"time"
)

// Output is merged into messages of up to this size, and held for at most this long.
const (
	mergeBytes = 64 << 10
	mergeDelay = 20 * time.Millisecond
	floodDelay = 200 * time.Millisecond // a browser lays out the page again for each message
)

// A publisher is the IOPub channel.
type publisher struct {
	signer     *signer
	subscribed chan struct{} // closed at the first subscription
	first      sync.Once
	pacer      pacer

	mu     sync.Mutex
	topics map[*peer][]string
	held   strings.Builder
	stream string
	parent *request
}

func newPublisher(s *signer) *publisher {
	return &publisher{signer: s, subscribed: make(chan struct{}), topics: map[*peer][]string{}}
}

func (p *publisher) subscribe(from *peer, frames [][]byte) {
	if len(frames[0]) == 0 || frames[0][0] != 1 {
		return
	}
	topic := frames[0][1:]
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.topics[from]) < maxFrames {
		p.topics[from] = append(p.topics[from], string(topic))
	}
	from.enqueue(p.signer.encode([][]byte{topic}, nil, "iopub_welcome", object{"subscription": string(topic)}))
	p.first.Do(func() { close(p.subscribed) })
}

func (p *publisher) forget(left *peer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.topics, left)
}

func (p *publisher) send(parent *request, kind string, content object) {
	encoded := p.signer.encode([][]byte{[]byte(kind)}, parent, kind, content)
	switch {
	case kind == "stream":
		p.pacer.sent(len(encoded))
	case kind != "status":
		p.pacer.sent(0)
	case content["execution_state"] == "idle":
		p.pacer.reset()
	}
	for subscriber, topics := range p.topics {
		for _, topic := range topics {
			if strings.HasPrefix(kind, topic) {
				subscriber.enqueue(encoded)
				break
			}
		}
	}
}

// flush sends the output that is being held.
func (p *publisher) flush() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release()
}

func (p *publisher) release() {
	if p.held.Len() > 0 {
		p.send(p.parent, "stream", object{"name": p.stream, "text": p.held.String()})
		p.held.Reset()
	}
}

// publish sends a message, after any output before it.
func (p *publisher) publish(parent *request, kind string, content object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.release()
	p.send(parent, kind, content)
}

func (p *publisher) write(parent *request, stream, text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if parent != p.parent || stream != p.stream {
		p.release()
	}
	if p.parent, p.stream = parent, stream; p.held.Len() == 0 {
		delay := mergeDelay
		if p.pacer.isFlooded() {
			delay = floodDelay
		}
		time.AfterFunc(delay, p.flush)
	}
	if p.held.WriteString(text); p.held.Len() >= mergeBytes {
		p.release()
	}
}

func (p *publisher) drain() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for subscriber := range p.topics {
		subscriber.drain()
	}
}
