# frozen_string_literal: true

class Book < ActiveRecord::Base
  belongs_to :author

  def author_name
    author.name # site: loop
  end
end
