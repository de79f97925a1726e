# frozen_string_literal: true

# `gaprof exec` loads this file into every Ruby process through RUBYOPT. It runs before Bundler, so it
# requires no library: a gem that is loaded now would have its version pinned.
if ENV['GAPROF_HOOK_SOCKET'] && (RUBY_VERSION.split('.').map(&:to_i) <=> [2, 7]) >= 0
  require_relative 'channel'
  require_relative 'stack'
  require_relative 'request'
  require_relative 'patches'
  GaprofHook::Patches.install
elsif ENV['GAPROF_HOOK_SOCKET']
  warn "gaprof agent: not started: the hook needs Ruby 2.7 or later, and this is #{RUBY_VERSION}"
end
