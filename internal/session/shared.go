package session

import "context"

// sharedHost returns the browser that sessions share, starting one if none is alive.
func (m *Manager) sharedHost(ctx context.Context, full bool) (*host, error) {
	if err := m.sharing.Enter(ctx); err != nil {
		return nil, err
	}
	defer m.sharing.Leave()
	config := m.config
	config.Chrome.Full = (full || config.Chrome.Full) && config.CDP == "" && config.Chrome.Path == "" && !config.Chrome.Headed
	if h := m.shared[config.Chrome.Full]; h != nil && h.alive() {
		return h, nil
	} else if h != nil {
		h.close()
		delete(m.shared, config.Chrome.Full)
	}
	h, err := startHost(ctx, config, nil)
	if err == nil {
		m.shared[config.Chrome.Full] = h
	}
	return h, err
}

func (m *Manager) closeShared(unused func() bool) {
	m.sharing.Lock()
	defer m.sharing.Leave()
	if unused() {
		for _, h := range m.shared {
			h.close()
		}
		clear(m.shared)
	}
}

func (m *Manager) startedHosts() (hosts []*host) {
	m.sharing.Lock()
	defer m.sharing.Leave()
	for _, h := range m.shared {
		hosts = append(hosts, h)
	}
	return hosts
}
