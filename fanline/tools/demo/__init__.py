"""The community of `fanline up --demo`: invented people, their history, and their chatter."""
