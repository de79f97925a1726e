package campaign

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gaprof/gaprof/internal/fault"
)

// Allowance is a set of addresses. A part that is empty matches all.
type Allowance struct {
	scheme, host, port string
	network            netip.Prefix
}

var (
	loopback     = []Allowance{{host: "localhost"}, {network: netip.MustParsePrefix("127.0.0.0/8")}}
	defaultPorts = map[string]string{"http": "80", "https": "443"}
	hostPattern  = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)
)

// ParseAllowance reads HOST, *.DOMAIN, either with :PORT, an origin such as https://HOST, or a network such as 10.1.0.0/16.
func ParseAllowance(text string) (Allowance, error) {
	text = strings.TrimSpace(text)
	if network, err := netip.ParsePrefix(text); err == nil {
		return Allowance{network: network}, nil
	}
	address := text
	if ip, err := netip.ParseAddr(text); err == nil && ip.Is6() {
		address = "[" + text + "]"
	}
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	if u, err := url.Parse(address); err == nil && u.User == nil && strings.Trim(u.RequestURI(), "/") == "" && (u.Scheme == "" || defaultPorts[u.Scheme] != "") {
		a := Allowance{scheme: u.Scheme, host: hostOf(u), port: portOf(u)}
		if _, err := netip.ParseAddr(a.host); err == nil || hostPattern.MatchString(a.host) {
			return a, nil
		}
	}
	return Allowance{}, fault.Input("write a host like staging.example.com, *.example.com or shop:8080, an origin with no path like https://example.com, or a network like 10.1.0.0/16")
}

// Check refuses an address that may not be dialled.
func (c *Confinement) Check(u *url.URL) error {
	if c.allows(u) {
		return nil
	}
	return fault.Input("%s is not among the addresses that this server may load; its operator can add it with --allow-target", u.Host)
}

func (c *Confinement) allows(u *url.URL) bool {
	targets := c.Targets
	if len(targets) == 0 {
		targets = loopback
	}
	return slices.ContainsFunc(targets, func(a Allowance) bool { return a.holds(u) })
}

// holds resolves no name, since its response might be another by the time that it is dialled.
func (a Allowance) holds(u *url.URL) bool {
	if a.network.IsValid() {
		ip, err := netip.ParseAddr(u.Hostname())
		return err == nil && a.network.Contains(ip.Unmap())
	}
	host := hostOf(u)
	domain, isWild := strings.CutPrefix(a.host, "*")
	return (host == a.host || (isWild && strings.HasSuffix(host, domain) && hostPattern.MatchString(host))) &&
		(a.scheme == "" || a.scheme == u.Scheme) && (a.port == "" || a.port == portOf(u))
}

// hostOf gives the spellings of one host the same name.
func hostOf(u *url.URL) string {
	host := strings.ToLower(u.Hostname())
	if ip, err := netip.ParseAddr(host); err == nil {
		host = ip.Unmap().String()
	}
	if host == "127.0.0.1" || host == "::1" {
		return "localhost"
	}
	return strings.TrimSuffix(host, ".")
}

func portOf(u *url.URL) string {
	if u.Port() == "" {
		return defaultPorts[u.Scheme]
	}
	return cmp.Or(strings.TrimLeft(u.Port(), "0"), "0")
}

// Origin names what a campaign loads, however its target is spelt. A host's HTTP and HTTPS are taken for one app.
func (c *Campaign) Origin() string {
	host, port := hostOf(c.Target), portOf(c.Target)
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsUnspecified() {
		host = "localhost"
	}
	if port == "80" || port == "443" {
		return host
	}
	return net.JoinHostPort(host, port)
}
