package kernel

import "sync"

// maxBacklog bounds the messages that wait for the first subscriber.
const maxBacklog = 1000

// A publisher is the IOPub channel.
//
// A client's subscription can arrive after its first request, above all after a
// restart. So what is published before anyone listens is kept and replayed.
type publisher struct {
	codec *codec

	mu      sync.Mutex
	socket  socket // nil until somebody subscribes
	backlog [][][]byte
	size    int // of the backlog, in bytes
}

func (p *publisher) publish(parent *message, kind string, content []byte) {
	frames := p.codec.encode([][]byte{[]byte(kind)}, kind, parent.header, content)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.socket != nil {
		p.socket.send(frames)
		return
	}
	p.backlog = append(p.backlog, frames)
	p.size += footprint(frames)
	for len(p.backlog) > maxBacklog || p.size > maxQueued {
		p.size -= footprint(p.backlog[0])
		p.backlog[0] = nil
		p.backlog = p.backlog[1:]
	}
}

// welcome greets a subscriber, then replays the backlog if it is the first.
func (p *publisher) welcome(from socket, subscription [][]byte) {
	if len(subscription[0]) == 0 || subscription[0][0] != subscribe {
		return
	}
	topic := subscription[0][1:]
	p.mu.Lock()
	defer p.mu.Unlock()
	from.send(p.codec.encode([][]byte{topic}, "iopub_welcome", nil, marshal(object{"subscription": string(topic)})))
	for _, frames := range p.backlog {
		from.send(frames)
	}
	p.socket, p.backlog = from, nil
}
