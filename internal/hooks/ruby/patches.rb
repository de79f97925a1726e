# frozen_string_literal: true

module GaprofHook
  # Wraps the methods of servers, drivers and HTTP clients as their classes are defined.
  #
  # A method is replaced in place. A prepended module would recurse without end as soon as a monitoring gem aliased that method.
  module Patches
    # For each class, a method that it must have before it is patched, and the patch.
    TARGETS = {
      'Puma::Configuration::ConfigMiddleware' => %i[call rack],
      'Rails::Engine' => %i[call rack],
      'Sinatra::Base' => %i[call rack],
      'PG::Connection' => %i[exec_prepared postgres],
      'ActiveRecord::ConnectionAdapters::AbstractAdapter' => %i[log active_record],
      'ActiveRecord::ConnectionAdapters::QueryCache' => %i[cache_notification_info query_cache],
      'Net::HTTP' => %i[request http]
    }.freeze
    # An app may override Module#name.
    NAME = Module.instance_method(:name)

    class << self
      # @return [void]
      def install
        waiting = TARGETS.dup
        TracePoint.new(:end) do |point|
          name = NAME.bind_call(point.self)
          needed, patch = waiting[name]
          next unless needed && defines?(point.self, needed)

          waiting.delete(name)
          Channel.guard { send(patch, point.self) }
        end.enable
      end

      # @param adapter [Object] an adapter of ActiveRecord
      # @return [String]
      def dialect(adapter)
        case adapter.adapter_name
        when /postg/i then 'postgres'
        when /mysql|trilogy/i then 'mysql'
        when /sqlite/i then 'sqlite'
        else 'sql'
        end
      end

      private

      def defines?(owner, name)
        owner.method_defined?(name, false) || owner.private_method_defined?(name, false)
      end

      # The block is given the original method, and returns the body of the new one.
      def wrap(owner, name)
        return unless defines?(owner, name)

        is_private = owner.private_method_defined?(name)
        body = yield owner.instance_method(name)
        owner.alias_method(name, name) # Ruby then gives no warning that the method is redefined.
        owner.define_method(name, &body)
        owner.send(:ruby2_keywords, name) if body.arity.negative?
        owner.send(:private, name) if is_private
      end

      def rack(owner)
        wrap(owner, :call) do |original|
          lambda do |env|
            env.key?(Request::HEADER) ? Request.serve(env) { original.bind_call(self, env) } : original.bind_call(self, env)
          end
        end
        Channel.emit(event: 'serving')
      end

      # The block runs on the receiver with the arguments, and only for gaprof's requests. It describes the operation.
      def observe(owner, name, &describe)
        wrap(owner, name) do |original|
          lambda do |*args, &block|
            next original.bind_call(self, *args, &block) unless Request.current

            Request.observe(-> { instance_exec(*args, &describe) }) { original.bind_call(self, *args, &block) }
          end
        end
      end

      # The driver is watched instead of ActiveRecord, which does not log all that it sends, such as its test of a connection.
      def postgres(owner)
        ['', 'async_', 'sync_'].each do |prefix|
          %w[exec query exec_params].each do |name|
            observe(owner, "#{prefix}#{name}") { |text, values| ['postgres', text, values] }
          end
          observe(owner, "#{prefix}exec_prepared") do |name, values|
            ['postgres', @gaprof_prepared&.[](name) || "EXECUTE #{name}", values]
          end
          remember_prepared(owner, "#{prefix}prepare")
        end
      end

      def remember_prepared(owner, method_name)
        wrap(owner, method_name) do |original|
          lambda do |*args, &block|
            prepared = (@gaprof_prepared ||= {})
            prepared.shift if prepared.size >= 10_000 # ActiveRecord keeps 1,000 for each connection.
            prepared[args[0]] = args[1]
            original.bind_call(self, *args, &block)
          end
        end
      end

      def active_record(owner)
        wrap(owner, :log) do |original|
          lambda do |*args, &block|
            kind = Request.current && Channel.guard { Patches.dialect(self) }
            next original.bind_call(self, *args, &block) if kind.nil? || (kind == 'postgres' && defined?(PG::Connection))

            Request.observe(-> { [kind, args[0], args[3]] }) { original.bind_call(self, *args, &block) }
          end
        end
      end

      # ActiveRecord calls this method once for each hit.
      def query_cache(owner)
        wrap(owner, :cache_notification_info) do |original|
          lambda do |*args|
            Channel.guard { Request.current&.cached(Patches.dialect(self), args[0]) }
            original.bind_call(self, *args)
          end
        end
      end

      def http(owner)
        observe(owner, :request) { |request| ['http', "#{request.method} //#{address}:#{port}#{request.path[/\A[^?]*/]}", nil] }
      end
    end
  end
end
