package ruby

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gaprof/gaprof/internal/source"
	"github.com/gaprof/gaprof/traces"
)

func TestNamesComeFromTheSource(t *testing.T) {
	// A comment says what its line is named, and where that starts.
	const text = `module Shop
  class Order < Base
    scope :recent, (lambda do # Shop::Order.scope(:recent) 3
      where(x: 1) # Shop::Order.scope(:recent) 3
    end)
    def self.search(q) # Shop::Order.search 6
      all.each do |order|
        sql = <<-SQL
SELECT 1
        SQL
        order.lines.map { |l| l.price } # Shop::Order.search 6
      end
    end

    private def paid? # Shop::Order#paid? 15
      true
    rescue Error
      retry # Shop::Order#paid? 15
    end
    class << self
      def count = 1 # Shop::Order.count 21
    end
  end
end
get '/orders' do
  Order.all # Object.get('/orders') 25
end`
	dir := filepath.ToSlash(t.TempDir())
	if err := os.WriteFile(dir+"/order.rb", []byte(strings.ReplaceAll(text, "\n", "\r\n")), 0o600); err != nil {
		t.Fatal(err)
	}
	names := NewNames(source.Layout{Own: []string{dir}})
	for i, line := range strings.Split(text, "\n") {
		if _, want, ok := strings.Cut(line, " # "); ok {
			if m := names.At(dir+"/order.rb", i+1); fmt.Sprint(m.Name, " ", m.Line) != want || m.File != "order.rb" {
				t.Errorf("line %d is in %+v, want %s", i+1, m, want)
			}
		}
	}
}

func TestInstalledAppsAreNoLibraries(t *testing.T) {
	const gems = "/var/lib/gems/3.1.0/gems/"
	names := NewNames(source.Layout{Own: []string{"/srv/site", gems + "forum-2.0.1"}, Libraries: []string{"/usr/lib/ruby"}})
	for file, want := range map[string]traces.Method{
		"/srv/site/app/views/a.html.erb":                                 {File: "app/views/a.html.erb"},
		gems + "forum-2.0.1/app/models/post.rb":                          {File: "app/models/post.rb"},
		"/srv/site/app/models/vendor/offer.rb":                           {File: "app/models/vendor/offer.rb"},
		"/srv/shared/lib/money.rb":                                       {File: "/srv/shared/lib/money.rb"},
		"/srv/site/vendor/bundle/ruby/3.1.0/gems/rack-2.2.4/lib/rack.rb": {File: "rack/lib/rack.rb", Library: true, Package: "rack", Version: "2.2.4"},
		gems + "nokogiri-1.13.10-x86_64-linux/lib/a.rb":                  {File: "nokogiri/lib/a.rb", Library: true, Package: "nokogiri", Version: "1.13.10"},
		gems + "net-http-0.3.0/lib/a.rb":                                 {File: "net-http/lib/a.rb", Library: true, Package: "net-http", Version: "0.3.0"},
		"/usr/lib/ruby/vendor_ruby/rouge/lexer.rb":                       {File: "rouge/lexer.rb", Library: true, Package: "rouge"},
		"/usr/lib/ruby/3.1.0/set.rb":                                     {File: "/usr/lib/ruby/3.1.0/set.rb", Library: true},
	} {
		want.Name, want.Line = want.File, 1
		if got := names.At(file, 7); *got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestOnlyRequestsAreSummed(t *testing.T) {
	var raw bytes.Buffer
	file := gzip.NewWriter(&raw)
	fmt.Fprintln(file, rawVersion+`{"sample_rate":100}`)
	add := func(pid, milliseconds int, innermostFirst ...string) {
		var frames []string
		for _, name := range innermostFirst {
			frames = append(frames, fmt.Sprintf(`{"relative_path":%q,"absolute_path":null,"lineno":4}`, name))
		}
		fmt.Fprintf(file, `{"trace":[%s],"pid":%d,"time":{"secs_since_epoch":9,"nanos_since_epoch":%d}}`+"\n", strings.Join(frames, ","), pid, milliseconds*1e6)
	}
	const server, parser = "/gems/puma-6.0/server.rb", "/gems/md-1.0/parse.rb"
	add(1, 10, server)
	add(2, 45, "/app/job.rb")
	add(1, 40, parser, "/hooks/patches.rb", "/app/view.erb", server, "/hooks/patches.rb", server)
	file.Close()
	names := NewNames(source.Layout{Own: []string{"/app"}, Hooks: "/hooks"})
	trace, err := sum(raw.Bytes(), names)
	if err != nil {
		t.Fatal(err)
	}
	var path []string
	for _, node := range trace.Nodes {
		path = append(path, fmt.Sprint(node.Method.Name, " ", node.Line, " ", node.Time))
	}
	if got := strings.Join(path, ", "); got != "request 0 30ms, view.erb 0 30ms, md/parse.rb 4 30ms" {
		t.Error(got)
	}
	if _, err := sum(raw.Bytes()[:9], names); err == nil {
		t.Error("a file that is cut off passed for a profile")
	}
}
