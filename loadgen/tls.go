package loadgen

import (
	"crypto/tls"
	"crypto/x509"
)

// targetTLS asks for the Host header's name, and accepts a certificate for that or for the target's own.
func (c Config) targetTLS() *tls.Config {
	config := &tls.Config{}
	if c.TLS != nil {
		config = c.TLS.Clone()
	}
	if c.Host == "" {
		return config
	}
	config.ServerName = hostname(c.Host)
	if !config.InsecureSkipVerify {
		config.InsecureSkipVerify = true // VerifyConnection does the same work, for two names
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if state.PeerCertificates[0].VerifyHostname(config.ServerName) != nil {
				return verify(state, c.Target.Hostname(), config.RootCAs)
			}
			return verify(state, config.ServerName, config.RootCAs)
		}
	}
	return config
}

// loginTLS is for a login on another host, which is not shown the target's client certificate.
// That host may be staging's own or a public service, so the system's authorities count beside the configured ones.
func (c Config) loginTLS(host string) *tls.Config {
	if c.TLS == nil {
		return nil
	}
	config := &tls.Config{InsecureSkipVerify: true}
	if !c.TLS.InsecureSkipVerify {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if verify(state, host, c.TLS.RootCAs) == nil {
				return nil
			}
			return verify(state, host, nil)
		}
	}
	return config
}

// verify checks a server's certificate for a name. With no roots, the system's are used.
func verify(state tls.ConnectionState, name string, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), DNSName: name}
	for _, cert := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}
