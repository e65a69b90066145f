"""What a person sees across all their chats: the inbox, search, the list of goals, and a client's snapshot."""
