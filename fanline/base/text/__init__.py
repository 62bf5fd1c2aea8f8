"""What a post's text holds besides words: hashtags, mentions and links."""
