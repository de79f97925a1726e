# frozen_string_literal: true

class BooksController < ActionController::Base
  def header
    render plain: request.headers['Gaprof-Trace'] || 'none'
  end

  def cpu
    render plain: Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond)
  end

  def loop
    render json: books.map(&:author_name)
  end

  def page
    @books = books
  end

  def cached
    render json: books.map { Author.find_by(name: 'author 1').id } # site: cached
  end

  def stream
    response.headers['Last-Modified'] = Time.now.httpdate # Rack's ETag would read the whole body.
    self.response_body = Enumerator.new do |parts|
      books.each { |book| parts << book.author.name } # site: stream
    end
  end

  def call
    render plain: Net::HTTP.get(URI(params[:url])) # site: call
  end

  def lock
    Book.connection.execute('SELECT pg_advisory_xact_lock(1)') # site: lock
    head :ok
  end

  def spin
    300.times { ActiveSupport::Inflector.transliterate('é' * 2000) }
    head :ok
  end

  # The driver takes this object for a text, and the hook cannot.
  def fault
    text = Object.new
    text.define_singleton_method(:to_str) { 'SELECT 1' }
    text.define_singleton_method(:to_s) { raise 'hidden' }
    render plain: Book.connection.raw_connection.exec(text).getvalue(0, 0)
  end

  private

  def books
    Book.where("title <> 'hidden'").order(:id).limit(params[:n])
  end
end
