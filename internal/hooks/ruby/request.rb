# frozen_string_literal: true

module GaprofHook
  # Ends a request that gaprof no longer waits for.
  class TimedOut < StandardError; end

  # One of gaprof's requests. Those of other users never have one.
  class Request
    HEADER = 'HTTP_GAPROF_TRACE'
    KEY = :gaprof_hook_request
    # This is the fiber's mark that an operation is open, so that the methods which it calls are not counted again.
    BUSY = :gaprof_hook_busy
    # The tag may say after how many ms gaprof gives the request up.
    LIMIT = /;limit=(\d+)/.freeze
    RESULTS = %w[Array ActiveRecord::Result Mysql2::Result Trilogy::Result].freeze

    @lock = Mutex.new
    @last_id = 0

    class << self
      # @return [Request, nil]
      def current
        request = Thread.current[KEY] || Thread.current.thread_variable_get(KEY)
        request if request&.running
      end

      # @return [Integer]
      def next_id
        @lock.synchronize { @last_id += 1 }
      end

      # Runs the block, which calls the Rack app. The header is removed, so that the app neither sees it nor passes it on.
      # @param env [Hash]
      # @return [Array] the Rack response
      def serve(env, &app)
        tag = env.delete(HEADER)
        request = Channel.guard { new(tag) }
        return yield unless request

        # Puma and Unicorn call these once the body is sent, which leaves the response as it is.
        after_reply = env['rack.after_reply']
        return finish_on_close(request, &app) unless after_reply

        after_reply.unshift(-> { request.finish })
        yield
      end

      # Runs the block as an operation of the current request, if there is one.
      # @param describe [Proc] returns the kind, the text, and the values
      # @return [Object] the block's result
      def observe(describe, &operation)
        request = current
        request && !Thread.current[BUSY] ? request.observe(describe, &operation) : yield
      end

      private

      def finish_on_close(request)
        status, headers, body = yield
        response = [status, headers, Rack::BodyProxy.new(body) { request.finish }]
      ensure
        request.finish unless response
      end
    end

    # @return [Boolean]
    attr_reader :running

    # @param tag [String]
    def initialize(tag)
      Stack.describe
      @id = Request.next_id
      @wants_values = tag.end_with?(';examples')
      @deadline = tag[LIMIT, 1]&.then { |ms| Process.clock_gettime(Process::CLOCK_MONOTONIC) + (ms.to_i / 1000.0) }
      @running = true
      Channel.emit(event: 'begin', request: @id, tag: tag)
      # ActionController::Live copies the first to its thread. The second reaches the fibers of a streamed
      # template, but would mix up the requests of a server that gives each a fiber.
      Thread.current[KEY] = self
      Thread.current.thread_variable_set(KEY, self) unless Fiber.respond_to?(:scheduler) && Fiber.scheduler
      @allocations = GC.stat(:total_allocated_objects)
      @cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
    end

    # @return [void]
    def finish
      return unless @running

      @running = false
      Channel.guard(@id) do
        cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond) - @cpu
        Channel.emit(event: 'end', request: @id, cpu: cpu, allocations: GC.stat(:total_allocated_objects) - @allocations)
      end
    end

    # @param describe [Proc]
    # @return [Object] the block's result
    def observe(describe)
      raise TimedOut, 'gaprof has given this request up' if overdue?(describe)

      Thread.current[BUSY] = true
      operation = Request.next_id
      Channel.guard(@id) { announce('start', operation, *describe.call) }
      started = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
      result = yield
    ensure
      Thread.current[BUSY] = nil
      Channel.guard(@id) { stop(operation, started, result) } if started
    end

    # Counts a statement that the query cache answered.
    # @param kind [String]
    # @param text [String]
    # @return [void]
    def cached(kind, text)
      Channel.guard(@id) { announce('cached', 0, kind, text, nil) }
    end

    private

    # Only a SELECT fails, so that the app can still roll back.
    def overdue?(describe)
      return false unless @deadline && Process.clock_gettime(Process::CLOCK_MONOTONIC) > @deadline

      Channel.guard(@id) { describe.call[1].to_s.b.match?(/\A\s*select/i) }
    end

    def announce(event, operation, kind, text, values)
      example = ",\"values\":#{Channel.json(values)}" if @wants_values && values.is_a?(Array)
      Channel.write("{\"event\":\"#{event}\",\"request\":#{@id},\"operation\":#{operation},\"kind\":\"#{kind}\"," \
                    "\"base64\":\"#{[text.to_s].pack('m0')}\",\"callers\":#{Stack.callers}#{example}}\n")
    end

    def stop(operation, started, result)
      time = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - started
      Channel.write("{\"event\":\"stop\",\"request\":#{@id},\"operation\":#{operation},\"time\":#{time},\"rows\":#{rows(result)}}\n")
    end

    # With a block, pg returns that block's value. It may be anything, such as a relation that counts with a query of its own.
    def rows(result)
      if result.respond_to?(:cmd_tuples)
        result.cleared? ? 0 : [result.cmd_tuples, result.ntuples].max
      elsif RESULTS.include?(result.class.name)
        result.count
      else
        0
      end
    end
  end
end
